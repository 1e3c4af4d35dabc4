//! Logs the calls that run.sh describes through `tracing`.

use tracing::{error, info, info_span, warn};

fn main() {
    let format = tracing_subscriber::fmt();
    match std::env::args().nth(1).unwrap().as_str() {
        "text" => format.with_ansi(false).init(),
        "colours" => format.with_ansi(true).init(),
        "json" => format.json().init(),
        "json-flat" => format.json().flatten_event(true).init(),
        _ => panic!("card declined: 51"),
    }
    info!(target: "shop::cart", order = 42, "Order placed");
    {
        let _outer = info_span!("reconciling object", object.ref = "Cart.v1/main", tries = 2).entered();
        let _inner = info_span!("pay").entered();
        warn!(target: "shop::cart", "Stock: low - 3 [café] left");
        error!(target: "shop::cart", error = %"card declined: 51", "Payment failed");
    }
    info!(target: "shop::cart", "Stopped");
}
