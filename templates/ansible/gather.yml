# Brings each host's facts back, for 'cudaplan fleet plan' and 'cudaplan generate ansible'. It changes no host.
#   ansible-playbook -i INVENTORY gather.yml

- name: Gather the facts of GPU hosts
  hosts: all
  gather_facts: false
  serial: "{{ cudaplan_batch | default(20) }}"
  vars_files: [plan.yml]
  vars:
    folder: "{{ [playbook_dir, cudaplan.facts_folder] | path_join }}"
  tasks:
    - import_tasks: tasks/reach.yml

    - when: not cudaplan_fault
      block:
        - import_tasks: tasks/program.yml

        - name: Probe the host
          ansible.builtin.command:
            argv: ["{{ program }}", probe, --json]
          register: probed
          changed_when: false
          check_mode: false

        - name: Read its answer
          ansible.builtin.set_fact:
            found: "{{ probed.stdout | from_json }}"
      rescue:
        - import_tasks: tasks/fault.yml
      always:
        - import_tasks: tasks/clean.yml

    - name: Make the folder for the facts
      ansible.builtin.file: { path: "{{ folder }}", state: directory }
      delegate_to: localhost
      run_once: true
      vars: { ansible_become: false }

    # A fault takes the place of earlier facts, which may no longer be true.
    - name: Keep the facts, under the inventory's name and groups
      ansible.builtin.copy:
        dest: "{{ folder }}/{{ file_stem }}.json"
        content: >-
          {{ ({'schema': 1, 'errors': [{'text': cudaplan_fault}]} if cudaplan_fault else found)
             | combine({'name': inventory_hostname, 'groups': group_names}) | to_nice_json }}
      delegate_to: localhost
      vars: { ansible_become: false }

- import_playbook: tasks/summary.yml
