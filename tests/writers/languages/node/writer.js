// Logs the calls that run.sh describes through one of Node's loggers.
const style = process.argv[2];

function pay() {
  throw new RangeError("card declined: 51", { cause: new Error("no answer") });
}

function logger() {
  if (style !== "winston") {
    const options = { name: "shop.Cart", hostname: "web-0" };
    const log = style === "pino" ? require("pino")({ base: options }) : require("bunyan").createLogger(options);
    return [log, (message, error) => log.error(error, message)];
  }
  const { createLogger, format, transports } = require("winston");
  const log = createLogger({
    defaultMeta: { logger: "shop.Cart" },
    format: format.combine(format.timestamp(), format.json()),
    transports: [new transports.Console()],
  });
  return [log, (message, error) => log.error(message, { stack: error.stack })];
}

if (style === "crash") pay();
const [log, logError] = logger();
log.info("Order placed");
log.warn("Stock: low - 3 [café] left");
try {
  pay();
} catch (error) {
  logError("Payment failed", error);
}
log.info("Stopped");
