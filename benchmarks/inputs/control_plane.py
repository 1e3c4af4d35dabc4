"""What the control plane and its neighbours write. Each function yields entries for ever, without a last newline."""

import json

VERBS = ["GET", "GET", "GET", "PUT", "PATCH", "POST", "DELETE"]


def compact(value):
    return json.dumps(value, separators=(",", ":"))


def klog_header(scene, level, caller):
    return f"{level}{scene.clock('%m%d %H:%M:%S')}       1 {caller}] "


def _event(scene):
    """A level, a caller, a message and its fields."""
    draw = scene.chance()
    if draw < 0.3:
        fields = {"verb": scene.pick(VERBS), "URI": scene.request()[-1] + scene.pick(["", "?timeout=5s"])}
        fields |= {"latency": scene.duration(), "userAgent": scene.agent(), "audit-ID": scene.uuid()}
        fields |= {"srcIP": f"{scene.ip()}:{32768 + scene.below(28000)}", "apf_pl": "workload-low"}
        return "I", "httplog.go:134", "HTTP", fields | {"apf_iseats": 1, "resp": scene.pick([200, 200, 201, 404])}
    pod = "/".join(scene.pod())
    if draw < 0.5:
        fields = {"pod": pod, "node": scene.node(), "evaluatedNodes": 60, "feasibleNodes": scene.below(60)}
        return "I", "schedule_one.go:346", "Successfully bound pod to node", fields
    if draw < 0.65:
        fields = {"logger": "replicaset-controller", "object": "/".join(scene.workload()), "kind": "ReplicaSet"}
        fields |= {"type": "Normal", "reason": "SuccessfulCreate", "message": f"Created pod: {pod}"}
        return "I", "event.go:389", "Event occurred", fields
    if draw < 0.94:
        word = scene.word()
        fields = {"logger": f"{word}-controller", "key": pod, "duration": scene.duration()}
        return "I", f"{word}_controller.go:{len(word) * 83}", f"Finished syncing {word}", fields
    return "E", "pod_workers.go:1301", "Error syncing pod", {"err": scene.error(), "pod": pod, "podUID": scene.uuid()}


def _free_text(scene):
    _, resource, kind, namespace, name, _ = scene.request()
    if scene.chance() < 0.5:
        text = f"Watch of *v1.{kind} closed after {scene.below(900)} items, at resource version {scene.bits(26)}"
        return klog_header(scene, "I", "reflector.go:946") + text
    return klog_header(scene, "W", "cacher.go:835") + f"slow watcher of {resource} {namespace}/{name} from {scene.ip()}"


def _trace_block(scene):
    group, resource, kind, namespace, name, url = scene.request()
    mark, audit, total = f"Trace[{scene.bits(31)}]: ", scene.uuid(), 500 + scene.below(2000)
    inner, stored = (scene.clock("%H:%M:%S", 3, back * 1000) for back in (total - 2, 3))
    return (
        f'{klog_header(scene, "I", "trace.go:236")}{mark}"Update" accept:application/json, */*,audit-id:{audit},'
        f"client:{scene.ip()},api-group:{group},api-version:v1,name:{name},subresource:,namespace:{namespace},"
        f"protocol:HTTP/2.0,resource:{resource},scope:resource,url:{url},user-agent:{scene.agent()},verb:PUT "
        f"({scene.clock('%d-%b-%Y %H:%M:%S', 3, total * 1000)}) (total time: {total}ms):\n"
        f'{mark}["GuaranteedUpdate etcd3" audit-id:{audit},key:/{resource}/{namespace}/{name},type:*v1.{kind},'
        f"resource:{resource} {total - 2}ms ({inner})\n"
        f'{mark} ---"Txn call completed" {total - 5}ms ({stored})]\n'
        f'{mark}---"Object stored in database" {total - 3}ms ({stored})\n'
        f"{mark}[{total}.{scene.below(999):03}ms] [{total}.25ms] END"
    )


def _pairs(fields, key="{}"):
    return "".join([f" {key.format(name)}={_quoted(value)}" for name, value in fields.items()])


def _quoted(value):
    return value if isinstance(value, int) else json.dumps(value)


def klog(scene, traces=0.01):
    while True:
        draw = scene.chance()
        if draw < traces:
            yield _trace_block(scene)
        elif draw > 0.75:
            yield _free_text(scene)
        else:
            level, caller, message, fields = _event(scene)
            yield f'{klog_header(scene, level, caller)}"{message}"{_pairs(fields)}'


def _operator_text(scene):
    """A level, a caller and a message that has no fields."""
    draw = scene.chance()
    _, resource, kind, namespace, name, url = scene.request()
    if draw < 0.15:
        reference = f'Kind:"{kind}", Namespace:"{namespace}", Name:"{name}", UID:"{scene.uuid()}", APIVersion:"v1"'
        event = f'Event(v1.ObjectReference{{{reference}, ResourceVersion:"{scene.bits(20)}", FieldPath:""}})'
        return "I", "event.go:377", f"{event}: type: 'Warning' reason: 'SyncFailed' {scene.error()}"
    if draw < 0.3:
        waited = f"Waited for {scene.duration()} due to client-side throttling, not priority and fairness"
        return "I", "request.go:700", f"{waited}, request: GET:https://{scene.ip()}:443{url}"
    if draw < 0.42:
        return "W", "reflector.go:561", f"informers/factory.go:160: failed to list *v1.{kind}: {scene.error()}"
    if draw < 0.45:
        conditions = [{"type": f"{scene.word()}Degraded", "status": "True", "message": scene.error()} for _ in range(4)]
        return "I", "status.go:218", f"status of {name} is now {compact({'status': {'conditions': conditions}})}"
    if draw < 0.55:
        value = f"{{Name:{name} Addresses:[{scene.ip()} {scene.ip()}] Labels:map[owner:{namespace}] Port:<nil>}}"
        return "I", "transact.go:42", f"Configuring {resource}: [{{Op:update Row:{value} UUID:{scene.uuid()}}}]"
    word = scene.word()
    verb = scene.pick(["Syncing", "Finished syncing", "No change to", "Queueing"])
    return "I", f"{word}_controller.go:{len(word) * 71}", f"{verb} {resource} {namespace}/{name} on {scene.node()}"


def klog_text(scene):
    """As in a must-gather's operators, where four fifths of klog's bytes are free text."""
    while True:
        if scene.chance() < 0.2:
            fields = {"err": scene.error(), "logger": "UnhandledError", "key": "/".join(scene.workload())}
            yield f'{klog_header(scene, "E", "controller.go:271")}"Unhandled Error"{_pairs(fields)}'
        else:
            level, caller, text = _operator_text(scene)
            yield klog_header(scene, level, caller) + text


def klog_with_new_keys(scene):
    while True:
        level, caller, message, fields = _event(scene)
        renamed = {f"{key}_{scene.bits(32):x}": value for key, value in fields.items()}
        yield f'{klog_header(scene, level, caller)}"{message}"{_pairs(renamed)}'


def klogr(scene):
    while True:
        level, caller, message, fields = _event(scene)
        yield f'{klog_header(scene, level, caller)}{scene.word()} "msg"="{message}"' + _pairs(fields, '"{}"')


def kubernetes_json(scene):
    while True:
        level, caller, message, fields = _event(scene)
        if "pod" in fields:
            fields["pod"] = dict(zip(("namespace", "name"), fields["pod"].split("/"), strict=True))
        header = {"ts": scene.micros / 1000, "caller": caller, "msg": message}
        yield compact(header | ({"v": scene.below(4)} if level == "I" else {}) | fields)


def logfmt(scene):
    while True:
        level, _, message, fields = _event(scene)
        pairs = [f"{key}={_quoted(value) if ' ' in str(value) else value}" for key, value in fields.items()]
        yield f'time="{scene.iso(9)}" level={"info" if level == "I" else "error"} msg="{message}" {" ".join(pairs)}'


def audit(scene):
    while True:
        group, resource, _, namespace, name, url = scene.request()
        account = f"system:serviceaccount:{namespace}:{scene.word()}"
        event = {"kind": "Event", "apiVersion": "audit.k8s.io/v1", "level": "Metadata", "auditID": scene.uuid()}
        event |= {"stage": "ResponseComplete", "requestURI": url, "verb": scene.pick(["get", "update", "patch"])}
        event["user"] = {"username": account, "uid": scene.uuid(), "groups": ["system:serviceaccounts"]}
        event |= {"sourceIPs": [scene.ip()], "userAgent": scene.agent()}
        event["objectRef"] = {"resource": resource, "namespace": namespace, "name": name, "apiGroup": group}
        event["responseStatus"] = {"metadata": {}, "code": 200}
        event |= {"requestReceivedTimestamp": scene.iso(6, scene.below(9000)), "stageTimestamp": scene.iso()}
        yield compact(event | {"annotations": {"authorization.k8s.io/decision": "allow"}})


def audit_stages(scene):
    """As under a policy that omits no stage: each request is logged on arrival too, and some are watches or slow."""
    for line in audit(scene):
        event = json.loads(line)
        answer = {key: event.pop(key) for key in ("responseStatus", "annotations")}
        last_stage, draw = "ResponseComplete", scene.chance()
        if draw < 0.15:
            del event["objectRef"]["name"]
            query = f"?allowWatchBookmarks=true&resourceVersion={scene.bits(24)}&watch=true"
            event |= {"verb": "watch", "requestURI": event["requestURI"].rpartition("/")[0] + query}
            last_stage = "ResponseStarted"
        elif draw < 0.17:
            took = 500 + scene.below(900)
            event["requestReceivedTimestamp"] = scene.iso(6, took * 1000)
            answer["annotations"]["apiserver.latency.k8s.io/total"] = f"{took}ms"
            answer["annotations"]["apiserver.latency.k8s.io/etcd"] = f"{took - 9}ms"
        yield compact(event | {"stage": "RequestReceived", "stageTimestamp": event["requestReceivedTimestamp"]})
        yield compact(event | {"stage": last_stage} | answer)


def etcd(scene):
    while True:
        key, took, number = "/registry" + scene.request()[-1], 100 + scene.below(400), scene.bits(31)
        header = {"level": "info", "ts": scene.iso(), "caller": "traceutil/trace.go:172"}
        if scene.chance() < 0.3:
            start, end = (scene.iso(6, back) for back in (took * 1000, 0))
            steps = [f"trace[{number}] 'range keys from in-memory index tree'  (duration: {took - 1}.5ms)"]
            fields = {"msg": f"trace[{number}] range", "detail": f"{{range_begin:{key}; response_count:1; }}"}
            fields |= {"duration": f"{took}ms", "start": start, "end": end, "steps": steps, "step_count": 1}
        else:
            fields = {"level": "warn", "caller": "txn/util.go:93", "msg": "apply request took too long"}
            fields |= {"took": f"{took}ms", "expected-duration": "100ms", "prefix": "read-only range "}
            fields |= {"request": f'key:"{key}" ', "response": f"range_response_count:1 size:{scene.below(9000)}"}
        yield compact(header | fields)


def go_log(scene):
    while True:
        peer = f"{scene.ip()}:{scene.bits(15)}"
        text = scene.error() if scene.chance() < 0.5 else f"http: TLS handshake error from {peer}: EOF"
        yield f"{scene.clock('%Y/%m/%d %H:%M:%S', 0)} {text}"


def istio(scene):
    while True:
        namespace, pod = scene.pod()
        text = f"{scene.pick(['CDS', 'EDS', 'LDS'])}: PUSH for node:{pod}.{namespace} resources:{scene.below(90)}"
        yield f"{scene.iso()}\tinfo\t{scene.pick(['ads', 'delta'])}\t{text} size:{scene.below(900)}.4kB"


def envoy(scene):
    while True:
        if scene.chance() < 0.2:
            header = f"[{scene.clock('%Y-%m-%d %H:%M:%S', 3)}][{scene.below(30)}][warning][config] [stream.cc:152]"
            yield f"{header} gRPC config stream to {scene.ip()} closed: 14, {scene.error()}"
        else:
            sizes = " ".join(str(scene.below(limit)) for limit in (900, 9000, 200, 200))
            yield (
                f'[{scene.iso(3)}] "GET /{scene.word()}/{scene.bits(24)} HTTP/1.1" 200 - {sizes} "{scene.ip()}" '
                f'"Go-http-client/2.0" "{scene.uuid()}" "{scene.word()}:8080" "{scene.ip()}:8080"'
            )


def coredns(scene):
    while True:
        namespace, name = scene.workload()
        query = f'"{scene.pick(["A", "AAAA"])} IN {name}.{namespace}.svc.cluster.local. udp 61 false 512"'
        answer = f"{scene.pick(['NOERROR', 'NXDOMAIN'])} qr,aa,rd {scene.below(200)} 0.000{scene.below(999999):06}s"
        yield f"[INFO] {scene.ip()}:{scene.bits(15)} - {scene.bits(16)} {query} {answer}"
