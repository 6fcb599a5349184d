package io.github.shardedredis.internal.transport;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.CancelledKeyException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.ClosedSelectorException;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.util.concurrent.TimeUnit;

import jdk.net.ExtendedSocketOptions;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.util.IOUtils;

/**
 * A socket whose reads and writes both time out, and which an interrupt never closes.
 * <p>
 * A plain socket has no write timeout, is closed when a virtual thread is interrupted in
 * it, and cannot tell without blocking that its peer has gone. A non-blocking channel has
 * none of these faults. It is dressed as a {@link Socket} so that TLS can sit on top.
 * <p>
 * One thread may read while another writes.
 */
final class ChannelSocket extends Socket {

	/** The JDK copies through a per-thread native buffer as large as the transfer. */
	private static final int MAX_TRANSFER = 128 * 1024;

	private static final int KEEP_ALIVE_SECONDS = 5;

	private final SocketChannel channel;

	private final Selector readable;

	private final InetSocketAddress remote;

	private final long timeoutNanos;

	private volatile @Nullable Selector writable;

	private volatile long lastRead = System.nanoTime();

	/** Zero during the TLS handshake, when each read has a whole timeout to itself. */
	private long expectedSince;

	private volatile long readTimeoutNanos;

	ChannelSocket(InetSocketAddress remote, int timeoutMillis) throws IOException {
		this.remote = remote;
		this.timeoutNanos = TimeUnit.MILLISECONDS.toNanos(timeoutMillis);
		this.readTimeoutNanos = this.timeoutNanos;
		this.readable = Selector.open();
		try {
			this.channel = SocketChannel.open();
		}
		catch (IOException ex) {
			this.readable.close();
			throw ex;
		}
	}

	void establish(int connectMillis) throws IOException {
		this.channel.configureBlocking(false);
		this.channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
		// Keep-alive is all that watches over a command that blocks without a time limit.
		this.channel.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
		if (this.channel.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) {
			this.channel.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, KEEP_ALIVE_SECONDS);
			this.channel.setOption(ExtendedSocketOptions.TCP_KEEPINTERVAL, KEEP_ALIVE_SECONDS);
			this.channel.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, 3);
		}
		SelectionKey key = this.channel.register(this.readable, SelectionKey.OP_CONNECT);
		long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(connectMillis);
		this.channel.connect(this.remote);
		while (!this.channel.finishConnect()) {
			if (!await(this.readable, deadline) && !this.channel.finishConnect()) {
				throw new SocketTimeoutException("no connection within " + connectMillis + " ms");
			}
		}
		key.interestOps(SelectionKey.OP_READ);
	}

	/**
	 * Starts the read timeout, which then runs from this time or the last byte received,
	 * whichever is later.
	 */
	void expectSince(long nanoTime) {
		this.expectedSince = nanoTime;
	}

	/** Lets reads wait so long, if that is longer than the timeout. */
	void setPatience(long nanos) {
		this.readTimeoutNanos = Math.max(this.timeoutNanos, nanos);
	}

	boolean isPatient() {
		return this.readTimeoutNanos > this.timeoutNanos;
	}

	long lastRead() {
		return this.lastRead;
	}

	/**
	 * Whether the peer has neither closed the socket nor sent anything. Only for a socket
	 * on which no reply is due.
	 */
	boolean isQuiet() {
		try {
			return this.channel.read(ByteBuffer.allocate(1)) == 0;
		}
		catch (IOException ex) {
			return false;
		}
	}

	boolean isReadable() throws IOException {
		try {
			return this.readable.selectNow((key) -> {
			}) > 0;
		}
		catch (ClosedSelectorException | CancelledKeyException ex) {
			throw new SocketException("connection closed");
		}
	}

	boolean awaitReadable(long nanos) throws IOException {
		return await(this.readable, System.nanoTime() + nanos);
	}

	private int receive(ByteBuffer buffer) throws IOException {
		long since = (this.expectedSince != 0) ? this.expectedSince : System.nanoTime();
		long deadline = ((since - this.lastRead > 0) ? since : this.lastRead) + this.readTimeoutNanos;
		boolean inTime = true;
		while (true) {
			// Read once more after the deadline: it may be this process that stood still.
			int count = this.channel.read(buffer);
			if (count > 0) {
				this.lastRead = System.nanoTime();
			}
			if (count != 0) {
				return count;
			}
			if (!inTime) {
				throw new SocketTimeoutException(
						"no reply within " + TimeUnit.NANOSECONDS.toMillis(this.readTimeoutNanos) + " ms");
			}
			inTime = await(this.readable, deadline);
		}
	}

	private void transmit(ByteBuffer buffer) throws IOException {
		while (buffer.hasRemaining()) {
			if (this.channel.write(buffer) == 0 && !await(writable(), System.nanoTime() + this.timeoutNanos)
					&& this.channel.write(buffer) == 0) {
				throw new SocketTimeoutException("it read nothing for " + getSoTimeout() + " ms");
			}
		}
	}

	private Selector writable() throws IOException {
		Selector selector = this.writable;
		if (selector == null) {
			selector = Selector.open();
			this.writable = selector;
			try {
				this.channel.register(selector, SelectionKey.OP_WRITE);
			}
			catch (ClosedChannelException | ClosedSelectorException | CancelledKeyException ex) {
				selector.close();
				throw new SocketException("connection closed");
			}
		}
		return selector;
	}

	/**
	 * Returns false once the deadline has passed. An interrupt is kept for the caller to
	 * find later.
	 */
	private boolean await(Selector selector, long deadline) throws IOException {
		boolean interrupted = false;
		try {
			for (long left = deadline - System.nanoTime(); left > 0; left = deadline - System.nanoTime()) {
				interrupted |= Thread.interrupted();
				if (selector.select((key) -> {
				}, TimeUnit.NANOSECONDS.toMillis(left) + 1) > 0) {
					return true;
				}
			}
			return false;
		}
		catch (ClosedSelectorException | CancelledKeyException ex) {
			throw new SocketException("connection closed");
		}
		finally {
			if (interrupted) {
				Thread.currentThread().interrupt();
			}
		}
	}

	@Override
	public InputStream getInputStream() {
		return new InputStream() {

			@Override
			public int read() throws IOException {
				byte[] one = new byte[1];
				return (read(one, 0, 1) < 0) ? -1 : Byte.toUnsignedInt(one[0]);
			}

			@Override
			public int read(byte[] bytes, int offset, int length) throws IOException {
				return (length == 0) ? 0 : receive(ByteBuffer.wrap(bytes, offset, Math.min(length, MAX_TRANSFER)));
			}

		};
	}

	@Override
	public OutputStream getOutputStream() {
		return new OutputStream() {

			@Override
			public void write(int value) throws IOException {
				write(new byte[] { (byte) value }, 0, 1);
			}

			@Override
			public void write(byte[] bytes, int offset, int length) throws IOException {
				for (int done = 0; done < length; done += MAX_TRANSFER) {
					transmit(ByteBuffer.wrap(bytes, offset + done, Math.min(length - done, MAX_TRANSFER)));
				}
			}

		};
	}

	@Override
	@SuppressWarnings("UnsynchronizedOverridesSynchronized")
	public void close() {
		IOUtils.closeQuietly(this.channel);
		IOUtils.closeQuietly(this.readable);
		IOUtils.closeQuietly(this.writable);
	}

	@Override
	public boolean isClosed() {
		return !this.channel.isOpen();
	}

	@Override
	public boolean isConnected() {
		return true;
	}

	@Override
	public InetSocketAddress getRemoteSocketAddress() {
		return this.remote;
	}

	@Override
	public InetAddress getInetAddress() {
		return this.remote.getAddress();
	}

	@Override
	public int getPort() {
		return this.remote.getPort();
	}

	@Override
	@SuppressWarnings("UnsynchronizedOverridesSynchronized")
	public int getSoTimeout() {
		return (int) TimeUnit.NANOSECONDS.toMillis(this.timeoutNanos);
	}

	@Override
	public int getSoLinger() {
		return -1;
	}

	@Override
	public void shutdownInput() {
		close();
	}

	@Override
	public void shutdownOutput() {
		close();
	}

}
