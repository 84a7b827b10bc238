// A Temporal worker with the product's tuning, its guard against queries, and the workflows beside this file.
const { NativeConnection, Worker } = require('@temporalio/worker');
const { TUNING } = require('../../../dist/worker/tuning');

async function main() {
  const connection = await NativeConnection.connect({ address: process.argv[2] });
  const workflowsPath = require.resolve('./workflows');
  const interceptors = { workflowModules: [require.resolve('../../../dist/workflows/runtime/query-guard')] };
  const worker = await Worker.create({
    connection,
    taskQueue: process.argv[3],
    workflowsPath,
    interceptors,
    ...TUNING,
  });
  console.log('Worker ready');
  await worker.run();
}

void main();
