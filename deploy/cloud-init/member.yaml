#cloud-config
# Every machine of the group boots from this file. It founds, joins, or waits as a spare.
# Fill in the tarball's address and checksum, etcd's checksum from its release's SHA256SUMS,
# and a token from the gate. docs/spares.md says which.
package_update: true
# Debian 13 has Node 20.19. Its etcd 3.5.16 has known faults, so etcd comes from its own release.
packages: [ca-certificates, curl, nodejs]

write_files:
  - path: /etc/joingate-node/settings
    permissions: '0600'
    content: |
      JOINGATE_SERVER=https://10.0.0.10:9345
      JOINGATE_TOKEN=THE_TOKEN
      JOINGATE_REPLACE_DEAD=true
      JOINGATE_TIMEOUT=0

runcmd:
  - |
    set -e
    release=etcd-v3.7.4-linux-amd64
    curl -fsSL -o /run/etcd.tgz https://github.com/etcd-io/etcd/releases/download/v3.7.4/$release.tar.gz
    echo "ETCD_SHA256  /run/etcd.tgz" | sha256sum --check
    tar -xzf /run/etcd.tgz -C /usr/local/bin --no-same-owner --strip-components=1 \
      $release/etcd $release/etcdctl $release/etcdutl
  - |
    curl -fsSL -o /run/joingate.tgz https://files.example.com/joingate-standalone.tgz
    echo "TARBALL_SHA256  /run/joingate.tgz" | sha256sum --check
    tar -xzf /run/joingate.tgz -C /opt
    ln -s /opt/joingate/dist/joingate.cjs /usr/local/bin/joingate
    cp /opt/joingate/deploy/systemd/joingate* /etc/systemd/system/
    systemd-sysusers /opt/joingate/deploy/systemd/sysusers.conf
  - systemctl enable --now joingate-join joingate-sync joingate-leave
