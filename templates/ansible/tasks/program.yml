# The host's own cudaplan, or else a copy of this machine's that clean.yml removes again.

- name: Look for cudaplan on the host
  ansible.builtin.shell: command -v cudaplan || true
  register: own_program
  changed_when: false
  check_mode: false

- name: Make a scratch folder
  ansible.builtin.tempfile: { state: directory, prefix: cudaplan- }
  register: scratch
  changed_when: false
  check_mode: false

- name: Lend it this machine's cudaplan (set cudaplan_program if that is not on PATH)
  ansible.builtin.copy:
    src: "{{ cudaplan_program if cudaplan_program is defined else lookup('pipe', 'command -v cudaplan') }}"
    dest: "{{ scratch.path }}/cudaplan"
    mode: "0700"
  when: not own_program.stdout
  changed_when: false
  check_mode: false

- name: Choose between the two
  ansible.builtin.set_fact:
    program: "{{ own_program.stdout or scratch.path ~ '/cudaplan' }}"
