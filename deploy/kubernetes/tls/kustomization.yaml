# Adds TLS. The secret riffle-tls has tls.crt, tls.key and ca.crt, as one from cert-manager does.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: nats}
      spec:
        template:
          spec:
            containers:
              - name: nats
                command: [nats-server, -c, /etc/riffle-nats/tls.conf]
                env:
                  - {name: NATS_TLS_CERT, value: /etc/riffle-tls/tls.crt}
                  - {name: NATS_TLS_KEY, value: /etc/riffle-tls/tls.key}
                  - {name: NATS_TLS_CA, value: /etc/riffle-tls/ca.crt}
                volumeMounts:
                  - {name: tls, mountPath: /etc/riffle-tls, readOnly: true}
            volumes:
              - name: tls
                secret: {secretName: riffle-tls, defaultMode: 0440}
  - target: {kind: Deployment}
    patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: any}
      spec:
        template:
          spec:
            containers:
              - name: node
                env:
                  - {name: NATS_CA, value: /etc/riffle-tls/ca.crt}
                volumeMounts:
                  - {name: tls, mountPath: /etc/riffle-tls, readOnly: true}
            volumes:
              # A node gets the authority's certificate, and no key.
              - name: tls
                secret:
                  secretName: riffle-tls
                  items: [{key: ca.crt, path: ca.crt}]
