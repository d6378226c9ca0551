# Needs the Secret reid-secrets, the volume claim reid-models, a Redis and a TLS ingress: see docs/deployment.md.
apiVersion: ray.io/v1
kind: RayService
metadata:
  name: reid
spec:
  # KubeRay's default starts a second cluster beside the first, and both would record every camera.
  upgradeStrategy:
    type: None
  serveConfigV2: |
    proxy_location: EveryNode
    # Plain HTTP. The NetworkPolicy admits only the ingress, which provides TLS.
    http_options: {host: 0.0.0.0, port: 8000}
    logging_config: {enable_access_log: false}
    applications:
      - name: reid
        import_path: reid_plugin.serving.service:build
        args: {config: /etc/reid/site.yaml}
  rayClusterConfig:
    rayVersion: "2.61.0"
    # KubeRay makes a random token, keeps it in a Secret and gives it to every pod.
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams: &start
        object-store-memory: "209715200"
      template: &pod
        metadata:
          labels:
            app: reid
        spec:
          automountServiceAccountToken: false
          enableServiceLinks: false
          terminationGracePeriodSeconds: 45
          securityContext:
            runAsNonRoot: true
            runAsUser: 10001
            runAsGroup: 10001
            fsGroup: 10001
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: ray
              image: reid-plugin:0.1.0
              envFrom:
                - secretRef: {name: reid-secrets}
              env:
                - {name: REID_MODELS, value: /models}
              resources:
                requests: {cpu: "2", memory: 6Gi}
                limits: {cpu: "2", memory: 6Gi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              volumeMounts:
                - {name: site, mountPath: /etc/reid, readOnly: true}
                - {name: models, mountPath: /models, readOnly: true}
                - {name: cache, mountPath: /var/cache/reid}
                - {name: tmp, mountPath: /tmp}
          volumes:
            - {name: site, configMap: {name: reid-site}}
            - {name: models, persistentVolumeClaim: {claimName: reid-models, readOnly: true}}
            - {name: cache, emptyDir: {}}
            - {name: tmp, emptyDir: {}}
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 1
        rayStartParams: *start
        template: *pod
