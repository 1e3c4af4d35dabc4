action: drop
when: []  # error: give at least one condition
