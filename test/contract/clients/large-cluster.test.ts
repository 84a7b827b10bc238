import { gzipSync } from 'node:zlib';
import { Cluster } from '../../../activities/clients/kubernetes/cluster';
import { Transport } from '../../../activities/clients/kubernetes/transport';
import { until } from '../../../sandbox/until';
import { serve } from './api-server';

const opened = [];
afterAll(() => opened.forEach((each) => each.close()));
const kept = (client) => (opened.push(client), client);

const listOf = (items, metadata = {}) => ({ items, metadata: { resourceVersion: '10', ...metadata } });
const podOn = (nodeName, name) => ({
  metadata: { name, uid: name, namespace: 'shop' },
  spec: { nodeName, containers: [] },
});
const throttle = (response) => response.writeHead(429, { 'retry-after': '1' }).end('Too many requests');

test('a throttled list waits as it is told, and goes on from the same page', async () => {
  const times = [];
  const { kubeconfig, requests } = await serve(({ query }, response) => {
    if (times.push(Date.now()) === 2) return throttle(response);
    return query.continue ? listOf([2]) : listOf([1], { continue: 'second' });
  });

  expect((await kept(new Transport(kubeconfig)).list('/things', Number)).items).toEqual([1, 2]);
  expect(requests.map(({ query }) => query.continue)).toEqual([undefined, 'second', 'second']);
  expect(times[2] - times[1]).toBeGreaterThan(900);
});

test('a throttled write is not sent again', async () => {
  const { kubeconfig, requests } = await serve((_request, response) => throttle(response));
  await expect(kept(new Transport(kubeconfig)).send('POST', '/eviction', {})).rejects.toMatchObject({ code: 429 });
  expect(requests).toHaveLength(1);
});

test('answers come compressed, and one that is cut short is an error', async () => {
  const { kubeconfig, requests } = await serve(({ path }, response) => {
    const body = gzipSync(JSON.stringify(listOf([1])));
    response.writeHead(200, { 'content-encoding': 'gzip' });
    if (path === '/whole') response.end(body);
    else response.write(body.subarray(0, 20), () => response.destroy());
  });
  const transport = kept(new Transport(kubeconfig));

  expect((await transport.list('/whole', Number)).items).toEqual([1]);
  expect(requests[0].headers['accept-encoding']).toBe('gzip');
  await expect(transport.list('/cut', Number)).rejects.toThrow();
});

test('warming up ends with the pods listed, or with an API server that fails', async () => {
  const working = await serve(({ query }, response) =>
    query.watch ? response.writeHead(200).flushHeaders() : listOf([podOn('old', 'web')]),
  );
  const cluster = kept(new Cluster(working.kubeconfig));
  await cluster.warmUp();
  expect(cluster.pods.at('old')).toMatchObject([{ name: 'web' }]);

  const failing = await serve((_request, response) => response.writeHead(500).end('{}'));
  await expect(kept(new Cluster(failing.kubeconfig)).warmUp()).resolves.toBeUndefined();
});

describe('among a thousand pods, with one bound just now at version 12', () => {
  const crowd = Array.from({ length: 1000 }, (_, at) => podOn('other', `pod-${at}`));

  /** The informer stands at version 11. The server's cache does too, and catches up on request only if `catchesUp`. */
  async function clusterWhose({ catchesUp }) {
    const { kubeconfig, requests } = await serve(({ query }, response) => {
      if (query.watch) {
        const object = { ...crowd[0], metadata: { ...crowd[0].metadata, resourceVersion: '11' } };
        return response.writeHead(200).write(`${JSON.stringify({ type: 'MODIFIED', object })}\n`);
      }
      if (query.limit === '1') return listOf([crowd[0]], { resourceVersion: '12', continue: 'more' });
      if (!query.fieldSelector) return listOf(crowd);
      if (query.resourceVersion === '11') return listOf([]);
      if (query.resourceVersion && !catchesUp) return response.writeHead(504).end('{}');
      return listOf([podOn('leaving', 'late')]);
    });
    const cluster = kept(new Cluster(kubeconfig));
    await cluster.pods.view();
    await until('the watch has brought its change', () => cluster.pods.latestChange);
    const scans = () => requests.filter(({ query }) => query.fieldSelector && !query.resourceVersion).length;
    return { cluster, scans };
  }

  test.each([
    [true, 0],
    [false, 1],
  ])('the last look finds it, where the cache catches up: %s', async (catchesUp, expectedScans) => {
    const { cluster, scans } = await clusterWhose({ catchesUp });
    expect(await cluster.listPodsOn('leaving')).toMatchObject([{ name: 'late' }]);
    expect(scans()).toBe(expectedScans);
  });
});
