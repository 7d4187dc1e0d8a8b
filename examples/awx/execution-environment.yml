# For ansible-builder. Put the portable archive beside this file, as iapssh.tar.gz.
version: 3

images:
  base_image:
    name: quay.io/centos/centos:stream9

dependencies:
  ansible_core:
    package_pip: ansible-core
  ansible_runner:
    package_pip: ansible-runner
  system:
    - openssh-clients
    - sshpass

additional_build_files:
  - src: iapssh.tar.gz
    dest: files

additional_build_steps:
  append_final:
    - COPY _build/files/iapssh.tar.gz /tmp/iapssh.tar.gz
    - RUN tar -xzf /tmp/iapssh.tar.gz -C /usr --strip-components=1 && rm /tmp/iapssh.tar.gz
    - ENV ANSIBLE_TRANSPORT=iapssh
    - ENV IAPSSH_TUNNEL=native
    # The user comes from a machine credential, and no ansible.cfg lists it.
    - ENV IAPSSH_ENROL=yes
