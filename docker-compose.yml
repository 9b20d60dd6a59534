# Two replicas of the gate behind haproxy, and three members that found a cluster together:
#   docker compose up --build --detach
#   docker compose exec gate-1 joingate members --dir /etc/joingate
# Addresses are fixed, because etcd knows each member by its address.
name: joingate

x-confined: &confined
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

x-gate: &gate
  <<: *confined
  build: { context: ., target: gate }
  command: [serve, --dir, /etc/joingate]
  volumes: ['gate:/etc/joingate:ro']
  depends_on: { setup: { condition: service_completed_successfully } }
  restart: unless-stopped

x-member: &member
  <<: *confined
  # etcd upgrades one minor version at a time, so old volumes must go through each series.
  build: { context: ., target: member, args: { ETCD_SERIES: '3.7' } }
  depends_on: { setup: { condition: service_completed_successfully } }
  restart: on-failure:5
  stop_grace_period: 30s
  environment:
    JOINGATE_SERVER: https://172.29.93.20:9345
    JOINGATE_TOKEN_FILE: /run/joingate/founding.token

services:
  # Makes the gate's folder and the founding token, once. A new token at each start would let
  # members that have lost their volumes found a second cluster.
  setup:
    <<: *confined
    build: { context: ., target: gate }
    entrypoint: [sh, -ec]
    command:
      - |
        umask 077
        [ -e /etc/joingate/joingate.yaml ] ||
          joingate init --dir /etc/joingate --tls-san 172.29.93.20 \
            --endpoints https://172.29.93.11:2379,https://172.29.93.12:2379,https://172.29.93.13:2379
        [ -s /run/joingate/founding.token ] ||
          joingate token create --dir /etc/joingate \
            --founders ash=172.29.93.11,birch=172.29.93.12,cedar=172.29.93.13 > /run/joingate/founding.token
    volumes: ['gate:/etc/joingate', 'token:/run/joingate']
    network_mode: none

  gate-1:
    <<: *gate
    networks: { cluster: { ipv4_address: 172.29.93.21 } }

  gate-2:
    <<: *gate
    networks: { cluster: { ipv4_address: 172.29.93.22 } }

  balancer:
    <<: *confined
    image: haproxy:3.2
    environment:
      REPLICA_1: 172.29.93.21:9345
      REPLICA_2: 172.29.93.22:9345
    volumes: ['./deploy/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro']
    ports: ['127.0.0.1:9345:9345']
    networks: { cluster: { ipv4_address: 172.29.93.20 } }
    restart: unless-stopped

  ash:
    <<: *member
    command: [join, --name, ash, --address, 172.29.93.11]
    volumes: ['token:/run/joingate:ro', 'ash:/var/lib/joingate']
    networks: { cluster: { ipv4_address: 172.29.93.11 } }

  birch:
    <<: *member
    command: [join, --name, birch, --address, 172.29.93.12]
    volumes: ['token:/run/joingate:ro', 'birch:/var/lib/joingate']
    networks: { cluster: { ipv4_address: 172.29.93.12 } }

  cedar:
    <<: *member
    command: [join, --name, cedar, --address, 172.29.93.13]
    volumes: ['token:/run/joingate:ro', 'cedar:/var/lib/joingate']
    networks: { cluster: { ipv4_address: 172.29.93.13 } }

networks:
  cluster:
    ipam:
      config: [{ subnet: 172.29.93.0/24 }]

volumes:
  gate:
  token:
  ash:
  birch:
  cedar:
