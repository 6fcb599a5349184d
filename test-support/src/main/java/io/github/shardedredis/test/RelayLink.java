package io.github.shardedredis.test;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * A client's connection to a relay, and the relay's matching connection to the server.
 * Only the relay's thread touches it.
 */
final class RelayLink {

	private static final int MAX_BYTES_IN_FLIGHT = 4 * 1024 * 1024;

	private final RelayLoop loop;

	private final RelayFaults faults;

	private final End client;

	private final End server;

	private State state = State.RELAYING;

	// A trigger may straddle two reads.
	private String requestTail = "";

	RelayLink(RelayLoop loop, RelayFaults faults, SocketChannel client, SocketChannel server) throws IOException {
		this.loop = loop;
		this.faults = faults;
		this.client = new End(client);
		this.server = new End(server);
	}

	void connect(InetSocketAddress target) {
		try {
			this.server.channel.connect(target);
			updateInterests();
		}
		catch (IOException ex) {
			close();
		}
	}

	boolean hasClient() {
		return this.client.channel.isOpen();
	}

	void drop() {
		this.state = State.DROPPED;
		for (End end : new End[] { this.client, this.server }) {
			end.discardOutbox();
			if (end.exhausted) {
				end.close();
			}
		}
		updateInterests();
	}

	void close() {
		this.client.close();
		this.server.close();
	}

	void updateInterests() {
		this.client.updateInterest(this.faults.readsRequests());
		this.server.updateInterest(true);
	}

	private void received(End from, ByteBuffer data) {
		if (this.state == State.DROPPED) {
			return;
		}
		if (from == this.client) {
			watchForTrigger(data);
			this.server.send(data);
		}
		else if (this.state == State.RELAYING) {
			this.client.send(data);
		}
		else if (this.server.outbox.isEmpty()) {
			// This may be the reply to an earlier request. The server closes its end only
			// after running all that it was sent, and that is what cuts the link.
			this.server.shutdownOutput();
		}
	}

	private void watchForTrigger(ByteBuffer data) {
		String trigger = this.faults.cutTrigger();
		if (trigger == null) {
			this.requestTail = "";
			return;
		}
		String seen = this.requestTail + StandardCharsets.ISO_8859_1.decode(data.duplicate());
		this.requestTail = seen.substring(Math.max(0, seen.length() - trigger.length() + 1));
		if (seen.contains(trigger)) {
			this.faults.clearCutTrigger();
			this.state = State.CUTTING;
		}
	}

	private enum State {

		RELAYING, CUTTING, DROPPED

	}

	/**
	 * Data on its way. An empty chunk marks the end of the stream.
	 */
	private record Chunk(ByteBuffer data, long due) {

	}

	/**
	 * One of the two sockets, with what is waiting to be written to it.
	 */
	private final class End {

		private final SocketChannel channel;

		private final SelectionKey key;

		private final Queue<Chunk> outbox = new ArrayDeque<>();

		private int outboxBytes;

		private boolean writeBlocked;

		private boolean exhausted;

		End(SocketChannel channel) throws IOException {
			this.channel = channel;
			this.key = RelayLink.this.loop.register(channel, this::onReady);
		}

		private End other() {
			return (this == RelayLink.this.client) ? RelayLink.this.server : RelayLink.this.client;
		}

		private void onReady() {
			if (this.key.isConnectable()) {
				finishConnect();
			}
			else if (this.key.isReadable()) {
				read();
			}
			flush();
		}

		private void finishConnect() {
			try {
				this.channel.finishConnect();
			}
			catch (IOException ex) {
				RelayLink.this.close();
			}
		}

		private void read() {
			ByteBuffer buffer = RelayLink.this.loop.emptyReadBuffer();
			try {
				this.exhausted = this.channel.read(buffer) < 0;
			}
			catch (IOException ex) {
				this.exhausted = true;
			}
			if (buffer.flip().hasRemaining()) {
				received(this, buffer);
			}
			else if (this.exhausted && RelayLink.this.state == State.DROPPED) {
				close();
			}
			else if (this.exhausted) {
				other().send(buffer);
			}
		}

		private void send(ByteBuffer data) {
			long delay = RelayLink.this.faults.delayNanos();
			long due = System.nanoTime() + delay;
			this.outboxBytes += data.remaining();
			this.outbox.add(new Chunk(ByteBuffer.allocate(data.remaining()).put(data).flip(), due));
			if (delay > 0) {
				RelayLink.this.loop.schedule(due, this::flush);
			}
			else {
				flush();
			}
		}

		private void flush() {
			this.writeBlocked = false;
			while (this.channel.isConnected() && !this.writeBlocked && !this.outbox.isEmpty()
					&& this.outbox.element().due() - System.nanoTime() <= 0) {
				ByteBuffer data = this.outbox.element().data();
				if (data.capacity() == 0) {
					RelayLink.this.close();
				}
				else if (write(data)) {
					this.outbox.remove();
					this.outboxBytes -= data.capacity();
				}
				else {
					this.writeBlocked = true;
				}
			}
			updateInterests();
		}

		private boolean write(ByteBuffer data) {
			try {
				this.channel.write(data);
				return !data.hasRemaining();
			}
			catch (IOException ex) {
				// The peer is gone. Its last words may still be on their way, so the link
				// stays until reading finds the end.
				return true;
			}
		}

		private void updateInterest(boolean mayRead) {
			if (!this.key.isValid()) {
				return;
			}
			if (this.channel.isConnectionPending()) {
				this.key.interestOps(SelectionKey.OP_CONNECT);
				return;
			}
			boolean read = mayRead && !this.exhausted && other().outboxBytes < MAX_BYTES_IN_FLIGHT;
			this.key.interestOps((read ? SelectionKey.OP_READ : 0) | (this.writeBlocked ? SelectionKey.OP_WRITE : 0));
		}

		private void discardOutbox() {
			this.outbox.clear();
			this.outboxBytes = 0;
			this.writeBlocked = false;
		}

		private void shutdownOutput() {
			try {
				this.channel.shutdownOutput();
			}
			catch (IOException ex) {
				RelayLink.this.close();
			}
		}

		private void close() {
			discardOutbox();
			try {
				this.channel.close();
			}
			catch (IOException ex) {
				throw new UncheckedIOException(ex);
			}
			if (!other().channel.isOpen()) {
				RelayLink.this.loop.forget(RelayLink.this);
			}
		}

	}

}
