# Adds a dnf repository from the file at `place` and `file`, unless one that matches `known_as` is there.

- name: Look for the repository
  ansible.builtin.find: { paths: /etc/yum.repos.d, patterns: "*.repo", contains: "^baseurl.*{{ known_as }}" }
  register: sources

- when: sources.matched == 0
  vars:
    base: "{{ mirrors.get(place.mirror, place.origin) | regex_replace('/$', '') }}"
    path: "{{ place.path ~ file | default('') }}"
  block:
    - name: Download the repository's file
      ansible.builtin.uri: { url: "{{ base }}/{{ path }}", return_content: true }
      register: repository
      failed_when: repository is failed or 'baseurl' not in repository.content
      check_mode: false

    - name: Add the repository
      ansible.builtin.copy:
        dest: /etc/yum.repos.d/{{ path | basename }}
        content: "{{ repository.content | replace(place.origin, base) }}"
        mode: "0644"
