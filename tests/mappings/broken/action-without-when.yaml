description: All.
action: drop  # error: `when` is missing
