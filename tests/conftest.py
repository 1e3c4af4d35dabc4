import signal

# A shell starts a background job with SIGINT ignored, and nohup does so with SIGHUP. The commands under test would
# inherit that, and miss the signals that the tests send them.
for number, handler in (signal.SIGINT, signal.default_int_handler), (signal.SIGHUP, signal.SIG_DFL):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, handler)
