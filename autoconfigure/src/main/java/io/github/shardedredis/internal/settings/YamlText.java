package io.github.shardedredis.internal.settings;

import java.io.IOException;
import java.io.Reader;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.source.ConfigurationProperty;
import org.springframework.boot.origin.PropertySourceOrigin;
import org.springframework.boot.origin.TextResourceOrigin;
import org.springframework.boot.origin.TextResourceOrigin.Location;
import org.springframework.core.io.Resource;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.ScalarEvent;
import org.yaml.snakeyaml.reader.UnicodeReader;

/**
 * Catches values that YAML has turned into something else than was typed: {@code 010}
 * into 8, {@code 1.10} into 1.1, {@code no} into false. Boot keeps only the result and
 * its place in the file, so the text is read from there.
 */
final class YamlText {

	private final Map<Resource, Map<Location, String>> files = new HashMap<>();

	void refuseIfChanged(String name, ConfigurationProperty property, Class<?> type) {
		Object value = property.getValue();
		if (type == String.class || type == List.class) {
			if ((value instanceof Number || value instanceof Boolean) && !value.toString().equals(typed(property))) {
				throw new InvalidSettingException(name,
						"Without quotes, YAML reads this text as a number or a boolean, and changes it: 010 becomes 8, and no becomes false.",
						"Put the value in quotes.");
			}
		}
		else if (value instanceof Number number) {
			if (number.doubleValue() != Math.rint(number.doubleValue())) {
				throw new InvalidSettingException(name, "It is not a whole number.",
						"Use a whole number, with a smaller unit if it has one.");
			}
			String typed = typed(property);
			if (typed != null && typed.matches("0\\d+") && !typed.matches("0+" + number)) {
				throw new InvalidSettingException(name, "YAML reads " + typed + " as the octal number " + number + ".",
						"Remove the leading zeros.");
			}
		}
	}

	private @Nullable String typed(ConfigurationProperty property) {
		if (property.getOrigin() instanceof PropertySourceOrigin source
				&& source.getOrigin() instanceof TextResourceOrigin origin && origin.getResource() != null) {
			String typed = this.files.computeIfAbsent(origin.getResource(), Parser::scalarsOf)
				.get(origin.getLocation());
			// The file may have changed since the value was loaded and checked.
			return (typed != null && Parser.reads(typed, property.getValue())) ? typed : property.getValue().toString();
		}
		return null;
	}

	/** Loads only when there is a YAML file, and so SnakeYAML. */
	private static final class Parser {

		static Map<Location, String> scalarsOf(Resource file) {
			Map<Location, String> scalars = new HashMap<>();
			try (Reader reader = new UnicodeReader(file.getInputStream())) {
				for (Event event : new Yaml().parse(reader)) {
					if (event instanceof ScalarEvent scalar && scalar.isPlain()) {
						scalars.put(new Location(event.getStartMark().getLine(), event.getStartMark().getColumn()),
								scalar.getValue());
					}
				}
				return scalars;
			}
			catch (IOException | YAMLException ex) {
				return Map.of();
			}
		}

		static boolean reads(String text, Object value) {
			return value.equals(new Yaml().load(text));
		}

	}

}
