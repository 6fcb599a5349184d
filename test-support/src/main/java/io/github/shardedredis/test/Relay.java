package io.github.shardedredis.test;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetSocketAddress;
import java.time.Duration;

/**
 * A TCP relay on the loopback interface that stands in for a bad network. Point a client
 * at the relay instead of the server. Each connection to it is a <em>link</em>. Every
 * method has taken effect when it returns.
 */
public final class Relay implements AutoCloseable {

	private final RelayLoop loop;

	private final RelayFaults faults = new RelayFaults();

	private Relay(InetSocketAddress target) throws IOException {
		this.loop = new RelayLoop(target, this.faults);
		this.loop.start();
	}

	/**
	 * Starts a relay to a server.
	 * @param server the server
	 * @return the running relay
	 */
	public static Relay to(RedisServer server) {
		return to(server.host(), server.port());
	}

	/**
	 * Starts a relay to a port of this machine.
	 * @param host a loopback address or its name
	 * @param port the port
	 * @return the running relay
	 */
	public static Relay to(String host, int port) {
		InetSocketAddress target = new InetSocketAddress(host, port);
		if (target.isUnresolved() || !target.getAddress().isLoopbackAddress()) {
			throw new IllegalArgumentException("A relay leads only to a loopback address, and '" + host + "' is none");
		}
		try {
			return new Relay(target);
		}
		catch (IOException ex) {
			throw new UncheckedIOException("Could not start a relay to " + target, ex);
		}
	}

	/**
	 * Returns the relay's host, {@code 127.0.0.1}.
	 * @return the host
	 */
	public String host() {
		return ReservedPort.HOST;
	}

	/**
	 * Returns the relay's port.
	 * @return the port
	 */
	public int port() {
		return this.loop.port();
	}

	/**
	 * Returns the relay's {@code host:port}.
	 * @return the address
	 */
	public String address() {
		return host() + ":" + port();
	}

	/**
	 * Delays what arrives from now on, each way, so a round trip takes twice as long. As
	 * on a long cable, data in flight does not hold up the data behind it, up to 4 MB for
	 * each direction of a link.
	 * @param delay the delay, or zero for none
	 */
	public void delay(Duration delay) {
		if (delay.isNegative()) {
			throw new IllegalArgumentException("The delay must not be negative, but is " + delay);
		}
		this.loop.run(() -> this.faults.delay(delay));
	}

	/**
	 * Closes all current links. New links work.
	 */
	public void cut() {
		this.loop.forEachLink(RelayLink::close);
	}

	/**
	 * Forwards the next request that contains the text, lets the server run it, and cuts
	 * that link before any of the reply. This happens once, and cannot see through TLS.
	 * @param text the text, matched as UTF-8 and in its letter case
	 */
	public void cutAfterNextRequestContaining(String text) {
		if (text.isEmpty()) {
			throw new IllegalArgumentException("The text to look for must not be empty");
		}
		this.loop.run(() -> this.faults.cutAfter(text));
	}

	/**
	 * Turns all current links into black holes: they swallow what is sent, and neither
	 * end learns when the other closes. New links work.
	 */
	public void drop() {
		this.loop.forEachLink(RelayLink::drop);
	}

	/**
	 * Stops reading from clients, on current and new links, so that a large write blocks.
	 * Replies still pass.
	 */
	public void stopReading() {
		setReading(false);
	}

	/**
	 * Reads from clients again after {@link #stopReading()}. Nothing was lost.
	 */
	public void resume() {
		setReading(true);
	}

	/**
	 * Counts the links whose client end is open, dropped ones too.
	 * @return the count
	 */
	public int links() {
		return this.loop.countLinks();
	}

	/**
	 * Closes all links and the port.
	 */
	@Override
	public void close() {
		this.loop.close();
	}

	private void setReading(boolean reading) {
		this.loop.run(() -> this.faults.readRequests(reading));
		this.loop.forEachLink(RelayLink::updateInterests);
	}

}
