- name: Remove the scratch folder
  ansible.builtin.file: { path: "{{ scratch.path }}", state: absent }
  when: scratch.path is defined
  changed_when: false
  check_mode: false
