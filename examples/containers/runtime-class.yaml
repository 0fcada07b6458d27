apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: space
handler: space
# What the scheduler should count for the guest's kernel, the VMM and the gateway.
overhead:
  podFixed:
    memory: 192Mi
    cpu: 50m
