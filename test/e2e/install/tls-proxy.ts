import { once } from 'node:events';
import { connect, createSecureServer } from 'node:http2';

const UNAUTHENTICATED = '16';

/** Stands in front of Temporal as a secured front end does: it ends TLS, and wants a client certificate or an API key. */
export async function startTlsProxy(upstreamAddress, identity, { clientAuthority, apiKey } = {}) {
  const upstream = connect(`http://${upstreamAddress}`).on('error', () => undefined);
  const server = createSecureServer({ ...identity, ca: clientAuthority, requestCert: !!clientAuthority });
  const sessions = new Set();
  server.on('session', (session) => sessions.add(session));
  server.on('stream', (stream, headers) => {
    stream.on('error', () => undefined);
    if (apiKey && headers.authorization !== `Bearer ${apiKey}`) {
      const refusal = { 'grpc-status': UNAUTHENTICATED, 'grpc-message': 'bad key' };
      return stream.respond({ ':status': 200, 'content-type': 'application/grpc', ...refusal }, { endStream: true });
    }
    const call = upstream.request({ ...headers, ':scheme': 'http' }).on('error', () => stream.destroy());
    let trailers = {};
    call.on('trailers', (received) => (trailers = received));
    call.on('response', (answer) => {
      if (stream.closed || stream.destroyed) return;
      // A gRPC error comes as headers alone.
      if ('grpc-status' in answer) return stream.respond(answer, { endStream: true });
      stream.respond(answer, { waitForTrailers: true });
      stream.on('wantTrailers', () => stream.sendTrailers(trailers));
      call.pipe(stream);
    });
    stream.on('close', () => call.close()).pipe(call);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${server.address().port}`,
    close() {
      for (const session of [...sessions, upstream]) session.destroy();
      server.close();
    },
  };
}
