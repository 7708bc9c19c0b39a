// chdb is ClickHouse as a library. This gives it as much of the server's HTTP interface as phpapm uses, and
// hands it each statement and each setting as it came. Usage: server.js FOLDER PORT
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';

import { Session } from 'chdb';

const [folder, port] = process.argv.slice(2);
const session = new Session(join(folder, 'data'));
// The rest of a URL's parameters are settings.
const OF_THE_INTERFACE = new Set(['database', 'default_format', 'query', 'query_id', 'wait_end_of_query']);

async function execute(parameters, body) {
  const database = parameters.get('database');
  const insert = parameters.get('query');
  const settings = [...parameters].filter(([name]) => !OF_THE_INTERFACE.has(name));
  let statement = body.toString();

  session.query(`USE ${database ?? 'default'}`);
  if (settings.length > 0) {
    session.query(`SET ${settings.map(([name, value]) => `${name} = ${value}`).join(', ')}`);
  }
  if (insert) {
    const file = join(folder, 'rows');
    writeFileSync(file, body);
    statement = insert.replace(' FORMAT ', ` FROM INFILE '${file}' FORMAT `);
  }
  const format = parameters.get('default_format') ?? 'TabSeparated';
  return (await session.queryAsync(statement, { format })).bytes();
}

async function answer(request, response) {
  try {
    const sent = await buffer(request);
    const body = request.headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
    response.end(await execute(new URL(request.url, 'http://chdb').searchParams, body));
  } catch (error) {
    response.statusCode = 500;
    response.end(error.message.slice(Math.max(0, error.message.indexOf('Code: '))));
  }
}

// One at a time, since the session has one current database.
let last = Promise.resolve();
createServer((request, response) => {
  last = last.then(() => answer(request, response));
}).listen(Number(port), '127.0.0.1');
