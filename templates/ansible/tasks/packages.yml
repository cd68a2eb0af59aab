# Installs those of `wanted` that are missing, or all with `upgrade`. "name=1.2" is a version, and "name?" is optional.

- vars:
    # Each entry with its bare name.
    entries: "{{ dict(wanted | zip(wanted | map('regex_replace', '[=?].*', ''))) | dict2items }}"
    missing: "{{ entries | rejectattr('value', 'in', [] if upgrade | default(false) else installed) | map(attribute='key') | list }}"
    needed: "{{ missing | reject('search', '[?]$') | list }}"
    optional: "{{ missing | select('search', '[?]$') | map('replace', '?', '') | list }}"
  when: needed | length > 0
  block:
    # The package manager cannot be asked, since the repository may be one that is yet to be added.
    - name: Packages that would be installed
      ansible.builtin.debug: { msg: "{{ needed + optional }}" }
      changed_when: true
      when: ansible_check_mode

    - name: Install with apt
      ansible.builtin.apt:
        name: "{{ needed }}"
        update_cache: true
        lock_timeout: 300
        allow_downgrade: "{{ upgrade | default(false) }}"
        fail_on_autoremove: "{{ not upgrade | default(false) }}"
      environment: { NEEDRESTART_SUSPEND: "1" }
      when: manager == 'apt' and not ansible_check_mode

    - name: Install with dnf
      ansible.builtin.dnf:
        name: "{{ needed | map('replace', '=', '-') | list }}"
        update_cache: true
        allow_downgrade: "{{ upgrade | default(false) }}"
        allowerasing: "{{ upgrade | default(false) }}"
      when: manager == 'dnf' and not ansible_check_mode

    - name: Install what not every system has
      ansible.builtin.package: { name: "{{ item }}", use: "{{ manager }}" }
      loop: "{{ [] if ansible_check_mode else optional }}"
      register: extra
      failed_when: extra is failed and extra.msg is not search('(?i)no package|no installation candidate|failed to install some')
