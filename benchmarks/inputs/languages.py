"""What programs in Java, Python, Node, .NET and Rust write."""

from functools import partial

from benchmarks.inputs.control_plane import compact


def _java_stack(scene):
    frames = [
        f"\tat com.example.{scene.word()}.Service.{scene.word()}(Service.java:{scene.below(700)})" for _ in range(12)
    ]
    cause = ["Caused by: java.net.ConnectException: Connection refused", *frames[:3], "\t... 9 more"]
    return "\n".join([f"java.lang.IllegalStateException: {scene.error()}", *frames, *cause])


def _traceback(scene):
    frames = [
        f'  File "/app/{scene.word()}.py", line {scene.below(700)}, in {scene.word()}\n    step()' for _ in range(6)
    ]
    return "\n".join(["Traceback (most recent call last):", *frames, f"RuntimeError: {scene.error()}"])


def _node_stack(scene):
    frames = [f"    at {scene.word()} (/app/{scene.word()}.js:{scene.below(700)}:9)" for _ in range(10)]
    return "\n".join([f"TypeError: {scene.error()}", *frames])


def _dotnet_stack(scene):
    frames = [f"         at Shop.Service.{scene.word()}() in /app/Service.cs:line {scene.below(700)}" for _ in range(8)]
    return "\n".join([f"      System.InvalidOperationException: {scene.error()}", *frames])


def _events(scene, stack, errors):
    """Yield a level, a logger's last word, a message, and a stack or nothing."""
    while True:
        if scene.chance() < errors:
            yield "ERROR", scene.word(), f"Could not update {scene.workload()[1]}", stack(scene)
        else:
            message = f"Updated {scene.request()[2]} {'/'.join(scene.pod())} on {scene.node()} in {scene.duration()}"
            yield scene.pick(["INFO", "INFO", "DEBUG"]), scene.word(), message, ""


def _text(layout, stack, scene, errors=0.01):
    for level, word, message, trace in _events(scene, stack, errors):
        time = scene.clock("%Y-%m-%d %H:%M:%S", 3).replace(".", ",")
        short = {"INFO": "info", "DEBUG": "dbug", "ERROR": "fail"}[level]
        values = {"level": level, "short": short, "word": word, "Word": word.title(), "n": scene.below(300)}
        line = layout.format(time=time, ms=scene.iso(3), us=scene.iso(), message=message, **values)
        yield f"{line}\n{trace}".rstrip()


def pino(scene):
    for level, word, message, stack in _events(scene, _node_stack, 0.01):
        header = {"level": {"DEBUG": 20, "INFO": 30, "ERROR": 50}[level], "time": scene.micros // 1000}
        error = {"err": {"type": "TypeError", "message": "failed", "stack": stack}} if stack else {}
        yield compact(header | {"pid": 1, "hostname": "web-0", "name": word} | error | {"msg": message})


def _json(keys, stack, scene):
    for level, word, message, trace in _events(scene, stack, 0.01):
        values = [scene.iso(3), level, f"com.example.{word.title()}", message, trace]
        yield compact({key: value for key, value in zip(keys.split(), values, strict=True) if value})


def tracing_json(scene):
    for level, word, message, _ in _events(scene, _traceback, 0):
        fields = {"message": message, "attempt": scene.below(9)}
        yield compact({"timestamp": scene.iso(), "level": level, "fields": fields, "target": f"shop::{word}"})


_LOG4J = "{time} [worker-{n}] {level:5} com.example.{Word} - {message}"
_SPRING = "{ms} {level:>5} 1 --- [shop] [  nio-exec-{n:<4}] com.example.{Word:28} : {message}"
STYLES = {
    "log4j": partial(_text, _LOG4J, _java_stack),
    "java-error-heavy": partial(_text, _LOG4J, _java_stack, errors=0.5),
    "strimzi": partial(
        _text, "{time} {level:5} Operator:{n} - Reconciliation #{n}(timer) Kafka(shop/{word}): {message}", _java_stack
    ),
    "kafka": partial(_text, "[{time}] {level} {message} (kafka.server.{Word})", _java_stack),
    "spring": partial(_text, _SPRING, _java_stack),
    "quarkus": partial(_text, "{time} {level:5} [com.exa.{Word}] (executor-thread-{n}) {message}", _java_stack),
    "python": partial(_text, "{time} - shop.{word} - {level} - {message}", _traceback),
    "python-error-heavy": partial(_text, "{level}:shop.{word}:{message}", _traceback, errors=0.5),
    "kopf": partial(_text, "[{time}] kopf.objects         [{level:8}] [shop/{word}-{n}] {message}", _traceback),
    "dotnet": partial(_text, "{short}: Shop.{Word}[0]\n      {message}", _dotnet_stack),
    "tracing": partial(_text, "{us} {level:>5} sync{{id={n}}}: shop::{word}: {message} attempt={n}", lambda scene: ""),
    "tracing-json": tracing_json,
    "pino": pino,
    "logstash": partial(_json, "@timestamp level logger_name message stack_trace", _java_stack),
    "ecs": partial(_json, "@timestamp log.level log.logger message error.stack_trace", _java_stack),
    "structlog": partial(_json, "timestamp level logger event exception", _traceback),
    "serilog": partial(_json, "@t @l SourceContext @m @x", _dotnet_stack),
}
