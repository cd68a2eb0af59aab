- when: "'nvidia-container-runtime-hook' not in programs"
  vars:
    place: "{{ system.toolkit_repository }}"
    address: "{{ mirrors.get(place.mirror, place.origin) }}/{{ place.path }}"
    key: /usr/share/keyrings/nvidia-container-toolkit.asc
  block:
    - name: Look for the container toolkit's repository
      ansible.builtin.find: { paths: /etc/apt, recurse: true, patterns: ["*.list", "*.sources"], contains: "^[^#]*{{ place.path }}/stable" }
      register: toolkit_sources
      when: manager == 'apt'

    - name: Add its key
      ansible.builtin.get_url: { url: "{{ address }}/gpgkey", dest: "{{ key }}", mode: "0644" }
      when: manager == 'apt' and toolkit_sources.matched == 0

    - name: Add its repository
      ansible.builtin.copy:
        dest: /etc/apt/sources.list.d/nvidia-container-toolkit.list
        content: "deb [signed-by={{ key }}] {{ address }}/stable/deb/$(ARCH) /\n"
        mode: "0644"
      when: manager == 'apt' and toolkit_sources.matched == 0

    - import_tasks: repository.yml
      vars: { file: /stable/rpm/nvidia-container-toolkit.repo, known_as: "{{ place.path }}/stable" }
      when: manager == 'dnf'

    - import_tasks: packages.yml
      vars: { wanted: [nvidia-container-toolkit] }

- when: "'dockerd' in programs"
  block:
    - name: Make Docker's folder
      ansible.builtin.file: { path: /etc/docker, state: directory }

    - name: Read Docker's settings, runtimes and containers
      ansible.builtin.shell: "{{ item }} 2>/dev/null || true"
      loop: [cat /etc/docker/daemon.json, timeout 60 docker info, timeout 60 docker ps --quiet]
      register: docker
      changed_when: false
      check_mode: false

    - name: Merge the nvidia runtime into daemon.json, after a backup
      ansible.builtin.copy:
        dest: /etc/docker/daemon.json
        content: >-
          {{ settings | combine({'runtimes': {'nvidia': {'args': [], 'path': 'nvidia-container-runtime'}}}, recursive=true) | to_nice_json }}
        backup: true
      vars:
        settings: "{{ (docker.results[0].stdout or '{}') | from_json }}"
      when: "'nvidia' not in settings.get('runtimes', {})"

    - when: docker.results[1].stdout is search('Runtimes:(?!.*nvidia)')
      vars:
        may_restart: "{{ ansible_facts.service_mgr == 'systemd' and (forced or not docker.results[2].stdout) }}"
      block:
        - name: Restart Docker, which looks for the toolkit only as it starts
          ansible.builtin.service: { name: docker, state: restarted }
          when: may_restart

        - name: Note that Docker must be restarted
          ansible.builtin.set_fact:
            cudaplan_notes: "{{ cudaplan_notes + ['Restart Docker when no container runs, so that it finds the nvidia runtime.'] }}"
          when: not may_restart

# A spec names the driver's files, so it is written once a driver runs, and again for each new one.
- when: "'podman' in programs and drivers | length > 0"
  block:
    - name: Read the CDI spec, Podman's version and the toolkit's options
      ansible.builtin.shell: "{{ item }} 2>/dev/null || true"
      loop: [cat /etc/cdi/nvidia.yaml, podman --version, nvidia-ctk cdi generate --help]
      register: cdi
      changed_when: false
      check_mode: false

    - when: drivers[0] not in cdi.results[0].stdout and cdi.results[1].stdout | length > 0
      vars:
        podman: "{{ cdi.results[1].stdout | regex_findall('[0-9]+(?:[.][0-9]+)+') }}"
        # An older Podman cannot read the toolkit's present form of spec, which its service also writes at each boot.
        older_form: "{{ podman[0] is version(system.podman_new_spec, '<') and '--feature-flag' in cdi.results[2].stdout }}"
        flag: no-additional-gids-for-device-nodes
      block:
        - name: Check that this Podman can take a GPU
          ansible.builtin.assert:
            that: podman[0] is version(system.podman_cdi, '>=')
            fail_msg: That needs Podman {{ system.podman_cdi }}. Pass -e cudaplan_engine=docker.
            quiet: true

        - name: Have the toolkit's service write the older form
          ansible.builtin.lineinfile:
            path: /etc/nvidia-container-toolkit/nvidia-cdi-refresh.env
            line: NVIDIA_CTK_CDI_GENERATE_FEATURE_FLAGS={{ flag }}
            create: true
            mode: "0644"
          when: older_form

        - name: Make the folder for CDI specs
          ansible.builtin.file: { path: /etc/cdi, state: directory, mode: "0755" }

        - name: Write the CDI spec, by which Podman takes a GPU
          ansible.builtin.command: nvidia-ctk cdi generate {{ '--feature-flag ' ~ flag if older_form else '' }} --output=/etc/cdi/nvidia.yaml
