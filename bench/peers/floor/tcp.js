import { createServer } from 'node:net';
import { body, type } from './body.js';

// It parses nothing: each packet gets the same answer, and those of one turn are sent together.
const answer = `HTTP/1.1 200 OK\r\ncontent-type: ${type}\r\ncontent-length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
const waiting = [];

function flush() {
  for (const socket of waiting.splice(0)) socket.write(answer);
}

createServer({ noDelay: true }, (socket) => {
  socket.on('error', () => socket.destroy());
  socket.on('data', () => waiting.push(socket) === 1 && setImmediate(flush));
}).listen(Number(process.env.PORT ?? 3000), '127.0.0.1');
