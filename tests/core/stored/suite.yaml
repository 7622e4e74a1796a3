name: stored
cases:
  - {id: plain, vars: {say: ok}, tags: {kind: easy}}
  - {id: long, vars: {say: ok, size: 20000}}
  - {id: wrong, vars: {say: "no 10.1.%s.3"}}
  - {id: down, vars: {say: down}}
  - {id: unread}
vars: {size: 0}
env: {SAY: "{{ say }}", SIZE: "{{ size }}"}
target: {command: 'test "$SAY" = down && exit 75; printf "$SAY$MORE" 2 | tee out.txt; head -c $SIZE /dev/zero | tr "\0" .'}
arms: {old: {}, new: {env: {MORE: " no"}}}
repeats: 2
checks: [{not_contains: "no"}, {exists: out.txt, gating: false}]
gate: {pass_rate: 0.5}
