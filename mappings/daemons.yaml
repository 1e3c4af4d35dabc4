description: The level names of nginx, Multus, Open vSwitch and the kernel's log.

levels:
  5: [verbose]
  21: [emerg, emer]

examples:
  - line: '2031/03/09 07:41:02 [emerg] 1#1: no "events" section'
    body: no "events" section
    severity: 21
  - line: 2031-03-09T07:41:02Z [verbose] ADD starting
    body: ADD starting
    severity: 5
  - line: 'Mar 09 07:41:02 n1 ovsdb-server[9]: ovs|00003|util|EMER|out of memory'
    body: out of memory
    scope: util
    severity: 21
