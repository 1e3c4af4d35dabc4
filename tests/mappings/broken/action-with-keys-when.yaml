action: drop
when: {keys: [a]}  # error: an `action` needs conditions in `when`
