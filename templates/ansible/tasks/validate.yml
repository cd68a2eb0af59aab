- vars:
    prefix: "{{ cudaplan.prefix }}/envs/{{ project.name }}"
    label: "{{ project.name }}: "
  block:
    - name: Read which packages were installed
      ansible.builtin.slurp: { src: "{{ prefix }}/current/packages.txt" }
      register: recorded
      failed_when: false

    - name: Note a missing environment
      ansible.builtin.set_fact:
        cudaplan_drift: "{{ cudaplan_drift + [label ~ 'it is not installed in ' ~ prefix] }}"
      when: recorded.content is not defined

    - when: recorded.content is defined
      block:
        - name: List those that are there now
          ansible.builtin.command:
            argv: ["{{ prefix }}/current/env/bin/python", -I, -B, -m, pip, list, --disable-pip-version-check, --format=freeze]
          register: listed
          failed_when: false
          changed_when: false
          check_mode: false

        - name: Run validate
          ansible.builtin.command:
            argv: >-
              {{ [program, 'validate', '--json', '--env', prefix] + project.expected
                 + ([] if cudaplan_device | default(true) | bool and not jobs else ['--no-device']) }}
            chdir: "{{ scratch.path }}"
          register: validated
          failed_when: validated.rc not in [0, 1]
          changed_when: false
          check_mode: false

        - name: Keep the findings
          ansible.builtin.set_fact:
            validations: "{{ validations | combine({project.name: answer}) }}"
            cudaplan_drift: >-
              {{ cudaplan_drift
                 + (before | difference(listed.stdout_lines) | sort | map('regex_replace', '$', ' is gone') | list
                    + listed.stdout_lines | difference(before) | sort | map('regex_replace', '$', ' has come') | list
                    + failed | selectattr('id', 'search', 'drift[.]') | map(attribute='text') | list)
                   | map('regex_replace', '^', label) | list }}
            cudaplan_failures: >-
              {{ cudaplan_failures + failed | rejectattr('id', 'search', 'drift[.]') | map(attribute='text') | map('regex_replace', '^', label) | list }}
          vars:
            answer: "{{ validated.stdout | from_json }}"
            failed: "{{ answer.checks | selectattr('status', 'eq', 'fail') | list }}"
            before: "{{ (recorded.content | b64decode).splitlines() }}"
