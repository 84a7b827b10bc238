apiVersion: v2
name: noderoll
description: Replaces and retires Kubernetes nodes in AWS Auto Scaling groups, as Temporal workflows
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: '>=1.27.0-0'
