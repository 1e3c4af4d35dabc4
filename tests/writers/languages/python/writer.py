"""Logs the calls that run.sh describes through one of Python's loggers."""

import logging
import sys

LAYOUTS = {
    "basic": logging.BASIC_FORMAT,
    "dashes": "%(asctime)s - %(name)s - %(levelname)s - %(message)s",
    "spaces": "%(asctime)s %(name)-12s %(levelname)-8s %(message)s",
    "brackets": "%(asctime)s [%(levelname)s] %(name)s: %(message)s",
}


def pay():
    try:
        raise TimeoutError("no answer")
    except TimeoutError as error:
        raise ValueError("card declined: 51") from error


def formatter(style):
    if style == "kopf":
        from kopf._core.actions.loggers import make_formatter

        return make_formatter()
    if style == "json":
        from pythonjsonlogger.json import JsonFormatter

        return JsonFormatter(LAYOUTS["dashes"])
    if style == "ecs":
        from ecs_logging import StdlibFormatter

        return StdlibFormatter()
    return logging.Formatter(LAYOUTS[style])


def logger(style):
    if style == "loguru":
        import loguru

        loguru.logger.remove()
        loguru.logger.add(sys.stderr, diagnose=False)
        return loguru.logger.patch(lambda record: record.update(name="shop.Cart"))
    if style == "structlog":
        import structlog
        from structlog import processors

        steps = [processors.add_log_level, processors.TimeStamper("iso"), processors.format_exc_info]
        structlog.configure([*steps, processors.JSONRenderer()])
        return structlog.get_logger().bind(logger="shop.Cart")
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(style))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    return logging.getLogger("shop.Cart")


def main(style):
    if style == "crash":
        pay()
    log = logger(style)
    log.info("Order placed")
    log.warning("Stock: low - 3 [café] left")
    try:
        pay()
    except ValueError:
        log.exception("Payment failed")
    log.info("Stopped")


main(sys.argv[1])
