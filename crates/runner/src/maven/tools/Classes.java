package ctsel.tools;

import ctsel.json.Json;
import ctsel.rewrite.ClassFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jacoco.core.analysis.Analyzer;
import org.jacoco.core.analysis.IClassCoverage;
import org.jacoco.core.data.ExecutionDataStore;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.ClassNode;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.FieldNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LdcInsnNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodInsnNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.MultiANewArrayInsnNode;
import org.objectweb.asm.tree.TypeInsnNode;

/** Describes one compiled class of the project, as `classes.rs` reads it. */
final class Classes {
    /** Places in the JDK and in JUnit that keep values between tests, and the methods that store into them. */
    private static final Map<String, Set<String>> OUTSIDE_STORES = Map.of(
        "java/util/ResourceBundle", Set.of("getBundle"),
        "org/junit/jupiter/api/extension/ExtensionContext$Store", Set.of("put", "getOrComputeIfAbsent", "computeIfAbsent"));

    private final ClassNode type = new ClassNode();
    /** What the declarations of the members name, which reflection shows. */
    private final Names members = new Names();
    /** The classes that some method's description has. */
    private final Set<String> inMethods = new HashSet<>();
    private final Set<String> files = new TreeSet<>();
    /** The methods that JaCoCo reports. It leaves out those that it takes for generated. */
    private final Set<String> counted = new HashSet<>();

    static void describeAll(Path json, List<String> modules) throws IOException {
        List<String> classes = new ArrayList<>();
        for (String module : modules) {
            classes.addAll(describeFolder(module, false));
            classes.addAll(describeFolder(module, true));
        }
        Files.writeString(json, Json.array(classes));
    }

    private static List<String> describeFolder(String module, boolean isTestCode) throws IOException {
        Path folder = Paths.get(module, "target", isTestCode ? "test-classes" : "classes");
        if (!Files.isDirectory(folder)) {
            return List.of();
        }
        List<String> classes = new ArrayList<>();
        try (Stream<Path> found = Files.walk(folder)) {
            for (Path file : found.filter(path -> path.toString().endsWith(".class")).collect(Collectors.toList())) {
                try {
                    classes.add(new Classes().describe(Files.readAllBytes(file), module, isTestCode));
                } catch (RuntimeException noClass) {
                    // A resource may have such a name. A class that ASM cannot read, the agent reports as untraced.
                }
            }
        }
        return classes;
    }

    private String describe(byte[] bytes, String module, boolean isTestCode) {
        ClassReader reader = new ClassReader(bytes);
        reader.accept(type, ClassReader.SKIP_FRAMES);
        if (!isTestCode) {
            findCountedMethods(bytes);
        }

        List<String> supertypes = new ArrayList<>(type.interfaces);
        if (type.superName != null) {
            supertypes.add(type.superName);
        }
        Names annotations = new Names();
        annotations.addValue(type.visibleAnnotations);
        members.addSignature(type.signature);
        members.addValue(type.visibleTypeAnnotations);
        List<String> staticFields = new ArrayList<>();
        for (FieldNode field : type.fields) {
            addField(field, annotations);
            if ((field.access & Opcodes.ACC_STATIC) != 0) {
                staticFields.add(field.name);
            }
        }
        List<String> methods = new ArrayList<>();
        for (MethodNode method : type.methods) {
            methods.add(describe(method));
        }

        Names mentions = new Names();
        ClassFile.namedClasses(reader).forEach(mentions::addClass);
        mentions.classes.removeAll(inMethods);
        mentions.addValue(type.invisibleAnnotations);
        files.addAll(annotations.files);
        files.addAll(members.files);
        return Json.object(
            "name", Json.quoted(type.name),
            "module", Json.quoted(module),
            "is_test_code", isTestCode,
            "is_enum", (type.access & Opcodes.ACC_ENUM) != 0,
            "source_name", Json.quoted(type.sourceFile),
            "supertypes", Json.texts(supertypes),
            "annotations", Json.texts(annotations.classes),
            "member_types", Json.texts(members.classes),
            "mentions", Json.texts(mentions.classes),
            "static_fields", Json.texts(staticFields),
            "file_names", Json.texts(files),
            "methods", Json.array(methods));
    }

    private void findCountedMethods(byte[] bytes) {
        try {
            new Analyzer(new ExecutionDataStore(), this::addCountedMethods).analyzeClass(bytes, type.name);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private void addCountedMethods(IClassCoverage coverage) {
        coverage.getMethods().forEach(method -> counted.add(method.getName() + method.getDesc()));
    }

    /** A field that JUnit takes as an extension or a rule acts like an annotation of its class. */
    private void addField(FieldNode field, Names annotations) {
        members.addSignature(field.desc);
        members.addSignature(field.signature);
        members.addValue(field.value);
        members.addValue(field.visibleAnnotations);
        members.addValue(field.visibleTypeAnnotations);
        if (field.visibleAnnotations != null
            && field.visibleAnnotations.stream().anyMatch(annotation -> annotation.desc.startsWith("Lorg/junit/"))) {
            annotations.addSignature(field.desc);
        }
    }

    private String describe(MethodNode method) {
        Code code = new Code();
        for (Names names : List.of(code.names, members)) {
            names.addSignature(method.desc);
            names.addSignature(method.signature);
            names.addValue(method.visibleAnnotations);
            names.addValue(method.visibleParameterAnnotations);
            names.addValue(method.annotationDefault);
            method.exceptions.forEach(names::addClass);
        }
        method.tryCatchBlocks.forEach(block -> code.names.addClass(block.type));
        method.instructions.forEach(code::add);
        if (method.name.equals("<clinit>")) {
            // No test can have changed the class's own fields before this runs.
            code.fields.removeIf(field -> field.startsWith(type.name + "."));
        }
        inMethods.addAll(code.names.classes);
        files.addAll(code.names.files);

        boolean isWritten = (method.access & Opcodes.ACC_SYNTHETIC) == 0 || method.name.startsWith("lambda$");
        return Json.object(
            "name", Json.quoted(method.name + method.desc),
            "lines", Json.array(isWritten ? code.lines : Set.of()),
            "is_counted", counted.contains(method.name + method.desc),
            "classes", Json.texts(code.names.classes),
            "literals", Json.texts(code.literals.classes),
            "fields", Json.texts(code.fields),
            "stores", Json.texts(code.stores));
    }

    /** What the instructions of one method hold. */
    private static final class Code {
        final Names names = new Names();
        final Names literals = new Names();
        final Set<Integer> lines = new TreeSet<>();
        /** Static fields, as `Class.field`, and outside stores, as `Class.`. */
        final Set<String> fields = new TreeSet<>();
        final Set<String> stores = new TreeSet<>();

        void add(AbstractInsnNode instruction) {
            if (instruction instanceof LineNumberNode) {
                lines.add(((LineNumberNode) instruction).line);
            } else if (instruction instanceof TypeInsnNode) {
                names.addClass(((TypeInsnNode) instruction).desc);
            } else if (instruction instanceof MultiANewArrayInsnNode) {
                names.addSignature(((MultiANewArrayInsnNode) instruction).desc);
            } else if (instruction instanceof FieldInsnNode) {
                addAccess((FieldInsnNode) instruction);
            } else if (instruction instanceof MethodInsnNode) {
                addCall((MethodInsnNode) instruction);
            } else if (instruction instanceof InvokeDynamicInsnNode) {
                names.addSignature(((InvokeDynamicInsnNode) instruction).desc);
                names.addValue(((InvokeDynamicInsnNode) instruction).bsmArgs);
            } else if (instruction instanceof LdcInsnNode) {
                Object constant = ((LdcInsnNode) instruction).cst;
                names.addValue(constant);
                if (constant instanceof Type) {
                    literals.addValue(constant);
                }
            }
        }

        private void addAccess(FieldInsnNode access) {
            names.addClass(access.owner);
            names.addSignature(access.desc);
            if (access.getOpcode() == Opcodes.GETSTATIC || access.getOpcode() == Opcodes.PUTSTATIC) {
                fields.add(access.owner + "." + access.name);
            }
        }

        private void addCall(MethodInsnNode call) {
            names.addClass(call.owner);
            names.addSignature(call.desc);
            if (call.owner.equals("java/lang/System") && call.name.contains("Propert")) {
                fields.add(call.owner + ".");
            }
            Set<String> storing = OUTSIDE_STORES.get(call.owner);
            if (storing != null) {
                fields.add(call.owner + ".");
                if (storing.contains(call.name)) {
                    stores.add(call.owner + ".");
                }
            }
        }
    }
}
