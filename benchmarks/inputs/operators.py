"""What an operator writes through controller-runtime and zap."""

import json

from benchmarks.inputs.control_plane import compact

CONCURRENT_RECONCILES = 4


def _new_reconcile(scene):
    namespace, name = scene.workload()
    kind = scene.pick(["Database", "Cache", "Queue", "Backup"])
    fields = {"controller": kind.lower(), "controllerGroup": "data.example.com", "controllerKind": kind}
    fields |= {kind: {"name": name, "namespace": namespace}, "namespace": namespace, "name": name}
    return fields | {"reconcileID": scene.uuid()}


def _step(scene):
    draw = scene.chance()
    if draw < 0.3:
        return scene.pick(["Reconciling", "Finished reconciling", "Status is up to date"]), {}
    if draw < 0.6:
        return f"Updated {scene.request()[2]} {scene.pod()[1]}", {"generation": scene.below(400)}
    if draw < 0.8:
        return "Waiting for replicas", {"ready": scene.below(5), "desired": 5, "requeueAfter": scene.duration()}
    return "Probing members", {"members": [scene.ip() for _ in range(3)], "quorum": draw < 0.98}


def _events(scene, errors, lines_each):
    """Yield a level, a message, its fields, and a stack or nothing."""
    running = [_new_reconcile(scene) for _ in range(CONCURRENT_RECONCILES)]
    while True:
        worker = scene.below(len(running))
        fields = running[worker]
        failed = scene.chance() < errors
        if failed or scene.chance() * lines_each < 1:
            running[worker] = _new_reconcile(scene)
        if failed:
            yield "error", "Reconciler error", fields | {"error": scene.error()}, scene.stack()
        else:
            message, more = _step(scene)
            yield scene.pick(["info", "info", "debug"]), message, fields | more, ""


def zap_json(scene, errors=0.01, lines_each=8):
    for level, message, fields, stack in _events(scene, errors, lines_each):
        header = {"level": level, "ts": scene.micros / 1e6, "msg": message}
        yield compact(header | fields | ({"stacktrace": stack} if stack else {}))


def zap_console(scene, errors=0.01, lines_each=8):
    for level, message, fields, stack in _events(scene, errors, lines_each):
        yield f"{scene.iso(0)}\t{level.upper()}\t{message}\t{json.dumps(fields)}\n{stack}".rstrip()
