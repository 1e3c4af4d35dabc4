formats: {a: {pattern: '(?P<message>.*)'}}
when: body~a  # error: `formats` must be decided before
