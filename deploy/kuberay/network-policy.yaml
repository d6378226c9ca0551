# Change the two namespaces, Redis's label and the cameras' network to yours.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: reid
spec:
  podSelector:
    matchLabels: {app: reid}
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: reid}
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: ingress}
      ports:
        - port: 8000
    # The operator deploys through the dashboard, and checks the proxy's health.
    - from:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kuberay}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
      ports:
        - port: 8265
        - port: 8000
  egress:
    - to:
        - podSelector:
            matchLabels: {app: reid}
    - to:
        - podSelector:
            matchLabels: {app: redis}
      ports:
        - port: 6379
    - to:
        - ipBlock: {cidr: 192.0.2.0/24}
      ports:
        - port: 554
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: kube-system}
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
