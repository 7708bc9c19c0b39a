// Reads OTLP's payloads and writes its answers with OpenTelemetry's own generated code. Each line of the
// input is [operation, argument] in JSON, and gets one line back.

import assert from 'node:assert/strict';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';

const root = createRequire(import.meta.url)('@opentelemetry/otlp-transformer/build/src/generated/root.js');
const { ExportTraceServiceRequest: Request, ExportTraceServiceResponse: Response } =
  root.opentelemetry.proto.collector.trace.v1;

const IDS = ['traceId', 'spanId', 'parentSpanId'];

/**
 * Protobuf's JSON has bytes in base64, and OTLP's has ids in hex.
 * @param {unknown} tree
 * @param {BufferEncoding} from
 * @param {BufferEncoding} to
 */
function recodeIds(tree, from, to) {
  return JSON.parse(JSON.stringify(tree), (key, value) =>
    (IDS.includes(key) ? Buffer.from(value, from).toString(to) : value));
}

/** @param {unknown} message */
function asOtlpJson(message) {
  assert.equal(Request.verify(message), null);
  return recodeIds(Request.toObject(message, { longs: String, bytes: String }), 'base64', 'hex');
}

/** @type {Record<string, (argument: any) => unknown>} */
const OPERATIONS = {
  /** @param {string} base64 */
  'application/x-protobuf'(base64) {
    const bytes = Buffer.from(base64, 'base64');
    const message = Request.decode(bytes);
    assert.equal(Request.encode(message).finish().length, bytes.length, 'the decoder skipped unknown fields');
    return asOtlpJson(message);
  },

  /** @param {string} base64 */
  'application/json'(base64) {
    const sent = JSON.parse(Buffer.from(base64, 'base64').toString());
    const understood = asOtlpJson(Request.fromObject(recodeIds(sent, 'hex', 'base64')));
    assert.deepEqual(understood, sent);
    return understood;
  },

  /** @param {object} response */
  response(response) {
    return Buffer.from(Response.encode(Response.fromObject(response)).finish()).toString('base64');
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const [operation, argument] = JSON.parse(line);
  console.log(JSON.stringify(OPERATIONS[operation](argument)));
}
