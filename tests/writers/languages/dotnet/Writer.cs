// Logs the calls that run.sh describes through Microsoft.Extensions.Logging.

if (args[0] == "crash") Pay();
using var factory = LoggerFactory.Create(builder => _ = args[0] switch
{
    "json" => builder.AddJsonConsole(options => options.TimestampFormat = "O"),
    "one-line" => builder.AddSimpleConsole(options =>
    {
        options.SingleLine = true;
        options.TimestampFormat = "yyyy-MM-dd HH:mm:ss ";
    }),
    _ => builder.AddSimpleConsole(),
});
var log = factory.CreateLogger("shop.Cart");
log.LogInformation("Order placed");
log.LogWarning("Stock: low - 3 [café] left");
try
{
    Pay();
}
catch (InvalidOperationException error)
{
    log.LogError(error, "Payment failed");
}
log.LogInformation("Stopped");

static void Pay()
{
    try
    {
        throw new TimeoutException("no answer");
    }
    catch (TimeoutException error)
    {
        throw new InvalidOperationException("card declined: 51", error);
    }
}
