// No test may find real credentials, a real cluster or the instance metadata service.
for (const name of Object.keys(process.env)) {
  if (/^(AWS_|TEMPORAL_|KUBE|NODEROLL_(?!SANDBOX_))/.test(name)) delete process.env[name];
}
Object.assign(process.env, {
  AWS_EC2_METADATA_DISABLED: 'true',
  AWS_ACCESS_KEY_ID: 'test',
  AWS_SECRET_ACCESS_KEY: 'test',
  AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
});
