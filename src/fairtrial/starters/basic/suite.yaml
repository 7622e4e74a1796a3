# Run it with `fairtrial run`. Then put your own program and cases in place of these.
cases: cases.csv
input: "{{ question }}"
target:
  command: [python3, "{{ suite_dir }}/bot.py"]
checks:
  - contains: "{{ answer }}"
