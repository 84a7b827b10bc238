// Preloaded into each thread, so that a short freeze stands for a long one.
const { Script } = require('node:vm');

const { runInContext } = Script.prototype;
Script.prototype.runInContext = function (context, options) {
  return runInContext.call(this, context, { ...options, timeout: options?.timeout && Math.ceil(options.timeout / 30) });
};
