# It lies here because kustomize reads no file above its own folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: riffle
resources:
  - kubernetes/nats.yaml
  - kubernetes/nodes.yaml
# For TLS, make its secret as README.md says, and take the # off the next line.
#components: [kubernetes/tls]
configMapGenerator:
  - name: nats
    files: [nats/server.conf, nats/tls.conf, nats/accounts.conf]
  - name: riffle-node
    literals:
      - NATS_URL=nats://nats-0.nats:4222,nats://nats-1.nats:4222,nats://nats-2.nats:4222
      - NATS_USER=node
      - NATS_INBOX_PREFIX=_INBOX.node
images:
  # Build it from Dockerfile, push it, and name it here.
  - {name: riffle, newName: registry.example.com/riffle, newTag: latest}
