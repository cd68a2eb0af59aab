- name: Choose the engine to install, if any
  ansible.builtin.set_fact:
    new_engine: >-
      {{ '' if (has_docker and asked != 'podman') or ('podman' in programs and asked != 'docker')
         else asked or ('docker' if manager == 'apt' else 'podman') }}
  vars:
    asked: "{{ cudaplan_engine | default('') }}"
    has_docker: "{{ 'dockerd' in programs or 'docker-with-toolkit' in programs }}"
  failed_when: asked not in ['', 'docker', 'podman']

- import_tasks: repository.yml
  vars: { place: "{{ system.docker_repository }}", known_as: linux/(rhel|centos)/ }
  when: new_engine == 'docker' and manager == 'dnf'

- import_tasks: packages.yml
  vars: { wanted: "{{ choice[new_engine] if new_engine else [] }}" }

- name: Have Docker start with the machine
  ansible.builtin.service: { name: docker, enabled: true, state: started }
  when: new_engine == 'docker' and ansible_facts.service_mgr == 'systemd' and not ansible_check_mode

- name: Count it as there
  ansible.builtin.set_fact:
    programs: "{{ programs + ['dockerd' if new_engine == 'docker' else new_engine] }}"
