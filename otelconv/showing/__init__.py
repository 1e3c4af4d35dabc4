"""What `otelconv show` does with converted records: select an object's, render them, sort them and page them."""
