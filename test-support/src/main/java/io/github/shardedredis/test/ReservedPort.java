package io.github.shardedredis.test;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A loopback TCP port that stays ours while nothing listens on it. The reservation is a
 * UDP socket of the same number: other JVMs see it, and it cannot outlive this one.
 */
final class ReservedPort implements AutoCloseable {

	static final String HOST = "127.0.0.1";

	// Below the ports that systems give to outgoing connections (32768 and up), even with
	// the 10000 that Redis Cluster adds for its bus.
	private static final int FIRST = 10_000;

	private static final int LAST = 19_999;

	private static final int ATTEMPTS = 1000;

	private final DatagramSocket reservation;

	private final InetSocketAddress address;

	private ReservedPort(int number) throws IOException {
		this.address = new InetSocketAddress(InetAddress.getAllByName(HOST)[0], number);
		this.reservation = new DatagramSocket(this.address);
		try (ServerSocket probe = new ServerSocket()) {
			probe.bind(this.address);
		}
		catch (IOException ex) {
			this.reservation.close();
			throw ex;
		}
	}

	static ReservedPort any() {
		for (int attempt = 1;; attempt++) {
			try {
				return new ReservedPort(ThreadLocalRandom.current().nextInt(FIRST, LAST + 1));
			}
			catch (IOException ex) {
				if (!(ex instanceof BindException) || attempt == ATTEMPTS) {
					throw new UncheckedIOException("Found no free port from %d to %d".formatted(FIRST, LAST), ex);
				}
			}
		}
	}

	int number() {
		return this.address.getPort();
	}

	InetSocketAddress address() {
		return this.address;
	}

	@Override
	public void close() {
		this.reservation.close();
	}

}
