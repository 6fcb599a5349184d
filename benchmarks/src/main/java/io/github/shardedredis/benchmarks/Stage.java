package io.github.shardedredis.benchmarks;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.URI;
import java.net.URL;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;

import org.jspecify.annotations.Nullable;
import org.springframework.util.FileSystemUtils;

import io.github.shardedredis.benchmarks.Worker.Action;
import io.github.shardedredis.benchmarks.Worker.Task;

/**
 * A contender at work: its JVM, which stays warm from row to row, and its current
 * servers.
 */
final class Stage implements AutoCloseable {

	private static final Duration TASK_LIMIT = Duration.ofMinutes(5);

	private static final List<String> JVM_OPTIONS = List.of("-Xms512m", "-Xmx512m", "-XX:+UseG1GC",
			"-XX:+AlwaysPreTouch", "--enable-native-access=ALL-UNNAMED");

	private final Contender contender;

	private final List<String> jvmOptions;

	private Process process;

	private SocketChannel channel;

	private @Nullable CpuQuota quota;

	private @Nullable Setup setup;

	private @Nullable Servers servers;

	Stage(Contender contender, List<String> jvmOptions) throws IOException {
		this.contender = contender;
		this.jvmOptions = jvmOptions;
		startJvm();
	}

	private void startJvm() throws IOException {
		Path directory = Files.createTempDirectory("bench-");
		Path socket = directory.resolve("socket");
		List<String> command = new ArrayList<>(
				List.of(Path.of(System.getProperty("java.home"), "bin", "java").toString()));
		command.addAll(JVM_OPTIONS);
		if (Runtime.version().feature() >= 24) {
			// Netty is slower without Unsafe, and JMH warns.
			command.add("--sun-misc-unsafe-memory-access=allow");
		}
		command.addAll(this.jvmOptions);
		command.addAll(List.of("-cp", classPath(this.contender), Worker.class.getName(), socket.toString()));
		try (ServerSocketChannel listener = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
			listener.bind(UnixDomainSocketAddress.of(socket));
			this.process = new ProcessBuilder((this.quota != null) ? this.quota.confine(command) : command)
				.redirectOutput(ProcessBuilder.Redirect.INHERIT)
				.redirectError(ProcessBuilder.Redirect.INHERIT)
				.start();
			this.channel = Await.result("the JVM of " + this.contender.label(), listener::accept,
					Duration.ofSeconds(30));
		}
		finally {
			FileSystemUtils.deleteRecursively(directory);
		}
	}

	private static String classPath(Contender contender) {
		URL classes = Stage.class.getProtectionDomain().getCodeSource().getLocation();
		File target = new File(URI.create(classes.toString())).getParentFile();
		return contender.legacyJar().map((jar) -> new File(target, "peers/" + jar) + File.pathSeparator).orElse("")
				+ System.getProperty("java.class.path");
	}

	Contender contender() {
		return this.contender;
	}

	Servers servers() {
		return Objects.requireNonNull(this.servers);
	}

	boolean has(Setup setup) {
		return setup.equals(this.setup);
	}

	/**
	 * Starts servers and connects to them, unless that setup is in place.
	 */
	void deploy(Setup setup) {
		if (!has(setup)) {
			undeploy();
			try {
				this.servers = new Servers(this.contender, setup);
			}
			catch (IOException ex) {
				throw new UncheckedIOException(ex);
			}
			connect(setup);
			this.setup = setup;
		}
	}

	/**
	 * Replaces the JVM with a new one, connected to the same servers.
	 */
	void restart() {
		restart(false);
	}

	void restartUnderQuota() {
		restart(true);
	}

	private void restart(boolean underQuota) {
		try {
			stopJvm();
			this.quota = underQuota ? CpuQuota.create() : null;
			startJvm();
		}
		catch (IOException ex) {
			throw new UncheckedIOException(ex);
		}
		connect(Objects.requireNonNull(this.setup));
	}

	private void connect(Setup setup) {
		List<Address> addresses = servers().addresses();
		connect(addresses.subList(0, addresses.size() - setup.spares()), setup.timeout());
	}

	void connect(List<Address> addresses, Duration timeout) {
		Contender contender = this.contender;
		List<Address> copy = List.copyOf(addresses);
		run((worker) -> worker.connect(contender, copy, timeout));
	}

	void undeploy() {
		this.setup = null;
		if (this.servers != null) {
			try {
				run(Worker::disconnect);
			}
			finally {
				servers().close();
				this.servers = null;
			}
		}
	}

	void run(Action action) {
		call((worker) -> {
			action.run(worker);
			return true;
		});
	}

	@SuppressWarnings("unchecked")
	<T> T call(Task<T> task) {
		try {
			Worker.send(this.channel, task);
			Object reply = Await.result("a reply", () -> Worker.receive(this.channel), TASK_LIMIT);
			if (reply instanceof Exception failure) {
				throw failure;
			}
			return (T) reply;
		}
		catch (Exception ex) {
			throw new IllegalStateException(this.contender.label() + " failed: " + ex.getMessage(), ex);
		}
	}

	private void stopJvm() throws IOException {
		// An orderly exit lets a flight recording be written.
		this.channel.close();
		this.process.onExit().completeOnTimeout(this.process, 30, TimeUnit.SECONDS).join().destroyForcibly();
		if (this.quota != null) {
			this.process.onExit().join();
			this.quota.close();
		}
	}

	@Override
	public void close() throws IOException {
		stopJvm();
		if (this.servers != null) {
			this.servers.close();
		}
	}

}
