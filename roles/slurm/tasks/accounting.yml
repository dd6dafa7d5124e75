---
- name: Tune MariaDB as Slurm advises
  ansible.builtin.copy:
    src: mariadb.cnf
    dest: /etc/mysql/mariadb.conf.d/60-slurm.cnf
    mode: "0644"

- name: Run MariaDB
  kiln.cluster.daemon:
    name: mariadb
    files: [/etc/mysql/mariadb.conf.d/60-slurm.cnf]

- name: Look for Slurm's database account
  ansible.builtin.command:
    argv: [mariadb, --skip-column-names, --execute, "SELECT Db FROM mysql.db WHERE User = 'slurm'"]
  register: __slurm_grants
  changed_when: false
  check_mode: false

# The socket vouches for the user, so there is no password to keep or to leak.
# slurmdbd can create the database itself, but with some MariaDB clients it then dies.
- name: Create Slurm's database and account
  ansible.builtin.command:
    argv:
      - mariadb
      - --execute
      - >-
        CREATE DATABASE IF NOT EXISTS slurm_acct_db;
        GRANT ALL ON slurm_acct_db.* TO slurm@localhost IDENTIFIED VIA unix_socket
  changed_when: true
  when: "'slurm_acct_db' not in __slurm_grants.stdout_lines"

- name: Configure slurmdbd
  ansible.builtin.template:
    src: slurmdbd.conf.j2
    dest: /etc/slurm/slurmdbd.conf
    owner: slurm
    group: slurm
    mode: "0600"
