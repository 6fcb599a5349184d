package io.github.shardedredis.autoconfigure;

import java.beans.PropertyDescriptor;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.stream.StreamSupport;

import org.springframework.beans.BeanUtils;
import org.springframework.boot.context.properties.bind.DataObjectPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName;
import org.springframework.boot.context.properties.source.ConfigurationPropertyName.Form;
import org.springframework.boot.context.properties.source.ConfigurationPropertySource;
import org.springframework.boot.context.properties.source.ConfigurationPropertySources;
import org.springframework.boot.context.properties.source.IterableConfigurationPropertySource;
import org.springframework.boot.origin.PropertySourceOrigin;
import org.springframework.core.ResolvableType;
import org.springframework.core.env.Environment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.util.StringUtils;

/**
 * Finds the keys under {@code sharded.redis}, and refuses those that mean nothing. Boot's
 * own check skips environment variables, prints values, and trips over a list that a
 * higher source hides.
 */
final class ConfiguredKeys {

	static final ConfigurationPropertyName ROOT = ConfigurationPropertyName.of(ShardedRedisProperties.PREFIX);

	/**
	 * What Kubernetes sets in every pod for a service whose name starts as our prefix
	 * does.
	 */
	private static final Pattern SERVICE_LINK = Pattern
		.compile(".*(\\.service\\.(host|port.*)|\\.port\\[\\d+]\\.(tcp|udp).*)=.*|.*\\.port=(tcp|udp)://.*");

	private ConfiguredKeys() {
	}

	/** Returns every property under the prefix, those of the highest source first. */
	static Stream<ConfigurationProperty> in(Environment environment) {
		return StreamSupport.stream(ConfigurationPropertySources.get(environment).spliterator(), false)
			.flatMap((source) -> under(ROOT, source))
			.filter((property) -> !isVariable(property)
					|| !SERVICE_LINK.matcher(property.getName() + "=" + property.getValue()).matches());
	}

	static Stream<ConfigurationProperty> under(ConfigurationPropertyName name, ConfigurationPropertySource source) {
		if (!(source instanceof IterableConfigurationPropertySource names)) {
			return Stream.empty();
		}
		return names.stream().filter(name::isAncestorOf).map(source::getConfigurationProperty).filter(Objects::nonNull);
	}

	private static boolean isVariable(ConfigurationProperty property) {
		ConfigurationPropertySource source = property.getSource();
		return source != null && source.getUnderlyingSource() instanceof SystemEnvironmentPropertySource;
	}

	static void refuseUnknown(Environment environment) {
		List<String> known = keysOf(ShardedRedisProperties.PREFIX,
				ResolvableType.forClass(ShardedRedisProperties.class))
			.toList();
		Set<String> uniform = known.stream().map((key) -> key.replace("-", "")).collect(Collectors.toSet());
		Set<String> underscored = known.stream().map((key) -> key.replace('-', '.')).collect(Collectors.toSet());
		in(environment).forEach((property) -> {
			String shape = shapeOf(property.getName());
			if (!uniform.contains(shape) && !(isVariable(property) && underscored.contains(shape))) {
				throw unknown(property, shape, known, uniform);
			}
		});
	}

	private static InvalidSettingException unknown(ConfigurationProperty property, String shape, List<String> known,
			Set<String> uniform) {
		ConfigurationPropertyName group = property.getName();
		while (!uniform.contains(shapeOf(group))) {
			group = group.getParent();
		}
		if (uniform.contains(shapeOf(group) + "[]") && !isVariable(property)) {
			return new InvalidSettingException(group.toString(), "It is a list, but has keys directly below it.",
					"Start each entry with a dash and a space, as in '- { name: a, host: cache-a }', or number it, as in nodes[0].host.");
		}
		if (mayHoldAValue(property)) {
			return new InvalidSettingException(group.toString(),
					"It has an unknown key, which is not shown in case it is a password.",
					"Put a space after each colon that ends a key, and quote a value that has a comma. "
							+ choices(shape, known));
		}
		return new InvalidSettingException(property.getName().toString(), "There is no such property.",
				"Correct its name, or remove it. " + choices(shape, known));
	}

	/**
	 * YAML reads {@code password:secret} in braces, and what follows a comma, as a key
	 * with no value.
	 */
	private static boolean mayHoldAValue(ConfigurationProperty property) {
		return property.getValue().toString().isEmpty() || !(property.getOrigin() instanceof PropertySourceOrigin origin
				&& origin.getPropertyName().matches("[\\w.\\[\\]-]+"));
	}

	/** Lists a key and all that can stand below it, with {@code []} for any index. */
	private static Stream<String> keysOf(String key, ResolvableType type) {
		Stream<String> below = Stream.empty();
		if (type.toClass() == List.class) {
			below = keysOf(key + "[]", type.getGeneric());
		}
		else if (isGroup(type.toClass())) {
			below = Arrays.stream(BeanUtils.getPropertyDescriptors(type.toClass()))
				.filter((child) -> !child.getName().equals("class"))
				.flatMap((child) -> keysOf(key + "." + DataObjectPropertyName.toDashedForm(child.getName()),
						typeOf(child)));
		}
		return Stream.concat(Stream.of(key), below);
	}

	private static ResolvableType typeOf(PropertyDescriptor property) {
		return ResolvableType.forMethodReturnType(property.getReadMethod());
	}

	static boolean isGroup(Class<?> type) {
		return type.getPackageName().equals(ShardedRedisProperties.class.getPackageName());
	}

	private static String shapeOf(ConfigurationPropertyName name) {
		return IntStream.range(0, name.getNumberOfElements())
			.mapToObj((index) -> name.isNumericIndex(index) ? "[]" : "." + name.getElement(index, Form.UNIFORM))
			.collect(Collectors.joining())
			.substring(1);
	}

	/** Names the keys of the innermost group that the unknown one stands in. */
	private static String choices(String shape, List<String> known) {
		String group = known.stream()
			.map((key) -> key.substring(0, key.lastIndexOf('.') + 1))
			.filter(shape::startsWith)
			.max(Comparator.comparingInt(String::length))
			.orElseThrow();
		String keys = known.stream()
			.filter((key) -> key.startsWith(group))
			.map((key) -> key.substring(group.length()))
			.filter((key) -> key.matches("[a-z-]+"))
			.collect(Collectors.joining(", "));
		return "The keys of " + StringUtils.trimTrailingCharacter(group, '.') + " are: " + keys + ".";
	}

}
