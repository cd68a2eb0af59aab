- name: Summary
  hosts: all
  gather_facts: false
  tasks:
    - name: To know
      ansible.builtin.debug: { msg: "{{ cudaplan_notes }}" }
      when: cudaplan_notes | default([]) | length > 0

    - name: Faults
      ansible.builtin.fail: { msg: "{{ cudaplan_fault }}" }
      when: cudaplan_fault | default('') | length > 0
