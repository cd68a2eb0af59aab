# Runs 'cudaplan doctor' and 'validate' on each host, and compares its packages with those that were installed.
# It changes no host, writes reports/HOST.json and reports/drift.txt here, and fails for a host with a finding.
#   ansible-playbook -i INVENTORY check.yml    # -e cudaplan_device=false leaves all GPUs alone, and not only busy ones

- name: Check GPU hosts
  hosts: all
  gather_facts: false
  serial: "{{ cudaplan_batch | default(20) }}"
  vars_files: [plan.yml]
  tasks:
    - import_tasks: tasks/reach.yml

    - name: Start with no findings
      ansible.builtin.set_fact: { cudaplan_drift: [], cudaplan_failures: [], validations: {} }

    - when: not cudaplan_fault
      block:
        - import_tasks: tasks/program.yml
        - import_tasks: tasks/look.yml

        - name: Run doctor
          ansible.builtin.command:
            argv: ["{{ program }}", doctor, --json]
            chdir: "{{ scratch.path }}"
          register: doctor
          failed_when: doctor.rc not in [0, 1]
          changed_when: false
          check_mode: false

        - name: Keep its failures
          ansible.builtin.set_fact:
            cudaplan_failures: "{{ (doctor.stdout | from_json).checks | selectattr('status', 'eq', 'fail') | map(attribute='text') | list }}"
          when: kind.has_gpu | default(false)

        - name: Compare the driver with the plan
          ansible.builtin.set_fact:
            cudaplan_drift: ["Driver {{ drivers[0] }} runs, and the plan is for {{ branch[0] if kind.system.exact_branch else kind.system.least_driver ~ ' or later' }}."]
          vars:
            branch: "{{ kind.system.choices | map(attribute='driver') | select | map(attribute='branch') | list + ['another'] }}"
          when:
            - kind.system | default(false, true) and drivers | length > 0
            - drivers[0] is version(kind.system.least_driver, '<') or kind.system.exact_branch and drivers[0].split('.')[0] != branch[0]

        - include_tasks: tasks/validate.yml
          loop: "{{ kind.environments | default([]) }}"
          loop_control: { loop_var: project, label: "{{ project.name }}" }
      rescue:
        - import_tasks: tasks/fault.yml
      always:
        - import_tasks: tasks/clean.yml

    - name: Make the folder for the reports
      ansible.builtin.file: { path: "{{ playbook_dir }}/reports", state: directory }
      delegate_to: localhost
      run_once: true
      vars: { ansible_become: false }

    - name: Write the host's report
      ansible.builtin.copy:
        dest: "{{ playbook_dir }}/reports/{{ file_stem }}.json"
        content: >-
          {{ {'host': inventory_hostname, 'error': cudaplan_fault or none, 'drift': cudaplan_drift, 'failures': cudaplan_failures,
              'doctor': none if cudaplan_fault else doctor.stdout | from_json, 'validate': validations} | to_nice_json }}
      delegate_to: localhost
      vars: { ansible_become: false }

    - name: Gather its findings
      ansible.builtin.set_fact:
        cudaplan_findings: >-
          {{ [cudaplan_fault] | select | list + cudaplan_drift | map('regex_replace', '^', 'Drift: ') | list
             + cudaplan_failures | map('regex_replace', '^', 'Failed: ') | list }}

- name: Report
  hosts: all
  gather_facts: false
  tasks:
    - name: Write reports/drift.txt
      ansible.builtin.copy:
        dest: "{{ playbook_dir }}/reports/drift.txt"
        content: |
          {% for host in ansible_play_hosts_all | sort %}
          {% for finding in hostvars[host].cudaplan_findings | default(['It was lost during the checks.']) or ['No drift, and no failed check.'] %}
          {{ host }}: {{ finding }}
          {% endfor %}
          {% endfor %}
      delegate_to: localhost
      run_once: true
      vars: { ansible_become: false }

    - name: Findings
      ansible.builtin.fail: { msg: "{{ cudaplan_findings }}" }
      when: cudaplan_findings | length > 0
