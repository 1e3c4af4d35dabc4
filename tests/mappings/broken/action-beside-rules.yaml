when: [a=1]
action: drop
keys: {a: {drop: true}}  # error: `keys` cannot stand beside an `action`
