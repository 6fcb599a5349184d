package io.github.shardedredis.test;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

import com.github.dockerjava.api.model.ExposedPort;
import com.github.dockerjava.api.model.PortBinding;
import com.github.dockerjava.api.model.Ports;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.BindMode;
import org.testcontainers.containers.GenericContainer;

/**
 * A server in a container, which Testcontainers removes when the JVM ends.
 */
final class ContainerServerProcess implements ServerProcess {

	private static final String IMAGE = "redis:7.2-alpine";

	private final GenericContainer<?> container = new GenericContainer<>(IMAGE);

	ContainerServerProcess(Path directory, int port, List<String> arguments) {
		List<String> command = new ArrayList<>(arguments);
		command.addAll(List.of("--bind", "0.0.0.0", "--protected-mode", "no"));
		PortBinding binding = new PortBinding(Ports.Binding.bindIpAndPort(ReservedPort.HOST, port),
				ExposedPort.tcp(port));
		this.container.addExposedPort(port);
		this.container.withFileSystemBind(directory.toString(), "/data", BindMode.READ_WRITE);
		this.container.setCommand(command.toArray(String[]::new));
		// The image's own entry point would take the directory away from its owner.
		this.container.withCreateContainerCmdModifier(
				(create) -> Objects.requireNonNull(create.withEntrypoint("redis-server").getHostConfig())
					.withPortBindings(binding));
		this.container.start();
	}

	static boolean isDockerRunning() {
		return DockerClientFactory.instance().isDockerAvailable();
	}

	@Override
	public boolean isAlive() {
		return this.container.isRunning();
	}

	@Override
	public String log() {
		return this.container.getLogs();
	}

	@Override
	public void signal(String name) {
		this.container.getDockerClient().killContainerCmd(this.container.getContainerId()).withSignal(name).exec();
	}

	@Override
	public void kill() {
		this.container.stop();
	}

}
