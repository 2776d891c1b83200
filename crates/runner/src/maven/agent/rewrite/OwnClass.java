package ctsel.rewrite;

import ctsel.trace.Node;
import org.objectweb.asm.ClassVisitor;
import org.objectweb.asm.FieldVisitor;
import org.objectweb.asm.MethodVisitor;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;

/** Makes each method of a class of the project say when it starts and returns. It adds no member. */
final class OwnClass extends ClassVisitor {
    private static final String CALLS = "ctsel/trace/Calls";
    private static final String LASTING = "ctsel/trace/Lasting";

    private final boolean isTestCode;
    private String type;
    boolean hasStaticVariables;

    OwnClass(boolean isTestCode, ClassVisitor next) {
        super(Opcodes.ASM9, next);
        this.isTestCode = isTestCode;
    }

    @Override
    public void visit(int version, int access, String name, String generic, String parent, String[] interfaces) {
        type = name;
        // Older classes cannot hold a class as a constant.
        boolean isOld = (version & 0xFFFF) < Opcodes.V1_5;
        super.visit(isOld ? Opcodes.V1_5 : version, access, name, generic, parent, interfaces);
    }

    @Override
    public FieldVisitor visitField(int access, String name, String signature, String generic, Object value) {
        boolean isStaticVariable = (access & (Opcodes.ACC_STATIC | Opcodes.ACC_FINAL)) == Opcodes.ACC_STATIC;
        hasStaticVariables |= isStaticVariable && !isJacocos(name);
        return super.visitField(access, name, signature, generic, value);
    }

    @Override
    public MethodVisitor visitMethod(int access, String name, String signature, String generic, String[] thrown) {
        MethodVisitor next = super.visitMethod(access, name, signature, generic, thrown);
        if (isJacocos(name)) {
            return next;
        }
        return new TracedMethod(name, Node.method(type + "." + name + signature, isTestCode), next);
    }

    private static boolean isJacocos(String member) {
        return member.startsWith("$jacoco");
    }

    private final class TracedMethod extends MethodVisitor {
        private final String name;
        private final Node node;

        TracedMethod(String name, Node node, MethodVisitor next) {
            super(Opcodes.ASM9, next);
            this.name = name;
            this.node = node;
        }

        @Override
        public void visitCode() {
            super.visitCode();
            tellCalls("enter");
        }

        @Override
        public void visitFieldInsn(int opcode, String owner, String field, String signature) {
            if (opcode == Opcodes.GETSTATIC || opcode == Opcodes.PUTSTATIC) {
                node.staticFields.add(field);
            }
            super.visitFieldInsn(opcode, owner, field, signature);
        }

        @Override
        public void visitInsn(int opcode) {
            if (opcode >= Opcodes.IRETURN && opcode <= Opcodes.RETURN) {
                tellLasting();
                tellCalls("exit");
            }
            super.visitInsn(opcode);
        }

        private void tellCalls(String event) {
            visitLdcInsn(node.number);
            visitMethodInsn(Opcodes.INVOKESTATIC, CALLS, event, "(I)V", false);
        }

        private void tellLasting() {
            if (name.equals("<clinit>")) {
                visitLdcInsn(Type.getObjectType(type));
                visitMethodInsn(Opcodes.INVOKESTATIC, LASTING, "initialised", "(Ljava/lang/Class;)V", false);
            } else if (name.equals("<init>")) {
                visitVarInsn(Opcodes.ALOAD, 0);
                visitMethodInsn(Opcodes.INVOKESTATIC, LASTING, "constructed", "(Ljava/lang/Object;)V", false);
            }
        }
    }
}
